-- The ccframe results index. Positions count from 0 in the tables, and from 1 in the views.
-- Blobs are little-endian arrays. An alignment is its gapless blocks: uint16 (query start, template start, length).
-- They follow the query. In a circular permutation the template's positions step back once.
-- A `checksum` is the CRC-32 of its row as the JSON [{"column": [value], ...}]: by name, without itself and
-- NULL columns, and with a blob as its CRC-32. So ccframe takes a value that another program changes for damage.
PRAGMA application_id = 1667458674;  -- "ccfr"
PRAGMA user_version = 3;

CREATE TABLE runs (  -- one command, or all the shards of one
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,  -- the same in every index that holds a part of this run
    version TEXT NOT NULL,     -- of ccframe
    inputs TEXT NOT NULL,      -- JSON: the queries' paths, as typed
    shards INTEGER NOT NULL,
    settings TEXT NOT NULL,    -- JSON
    plugins TEXT NOT NULL,     -- JSON: name, version and source digest, by role
    libraries TEXT NOT NULL,   -- JSON: name, path, hash and size of each
    files TEXT NOT NULL DEFAULT '[]',  -- JSON: the absolute paths of the other files and folders that it read
    checksum INTEGER
);

CREATE TABLE shards (  -- a run that was not divided has one
    run INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    shard INTEGER NOT NULL,
    started TEXT NOT NULL,     -- ISO 8601, UTC
    finished INTEGER NOT NULL,
    seconds REAL NOT NULL,     -- by the clock
    skipped INTEGER NOT NULL,  -- bad queries
    checksum INTEGER,
    PRIMARY KEY (run, shard)
);

CREATE TABLE skipped (  -- files and queries that could not be searched
    run INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    file INTEGER NOT NULL,     -- as in `queries`
    entry INTEGER NOT NULL,
    name TEXT NOT NULL,
    reason TEXT NOT NULL,
    started TEXT NOT NULL,
    checksum INTEGER,
    PRIMARY KEY (run, file, entry)
);

CREATE TABLE maps (  -- the content of queries
    hash TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    length INTEGER NOT NULL,
    sequence TEXT,
    arrays BLOB NOT NULL,      -- zlib of a NumPy .npz: ca, cb, scores, distances, plddt, predictor
    checksum INTEGER
);

CREATE TABLE answers (  -- what one map gave under one set of libraries, settings and plugins
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,  -- a digest of all that
    map TEXT NOT NULL REFERENCES maps (hash),
    representation TEXT NOT NULL,  -- values of rc compare only within one
    columns TEXT NOT NULL,     -- JSON: the NumPy type of each column that its hits fill
    info TEXT NOT NULL,        -- JSON: how they were got, and as `parts` each domain's positions and leading hits
    seconds REAL NOT NULL,     -- summed over workers, with those of reused alignments
    cpu_seconds REAL NOT NULL,
    contents INTEGER,          -- the checksum of its rows of `hits` and of `domains`, with an object for each
    names INTEGER,             -- the CRC-32 of its hits' quote(template), quote(fold) and quote(label), joined
    checksum INTEGER
);

CREATE TABLE queries (
    run INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    file INTEGER NOT NULL,     -- its file's place among the run's inputs
    entry INTEGER NOT NULL,    -- its place in that file
    name TEXT NOT NULL,
    answer INTEGER NOT NULL REFERENCES answers (id),
    source TEXT NOT NULL,
    format TEXT NOT NULL,
    label TEXT,                -- as the file itself states it
    notes TEXT NOT NULL,       -- JSON: what the loader inferred
    numbering BLOB,            -- for each residue: chain (4 bytes), int32 number, insertion code (1 byte)
    started TEXT NOT NULL,     -- when the shard that stored it did
    description TEXT,
    taxid INTEGER,
    taxname TEXT,
    checksum INTEGER,
    PRIMARY KEY (run, file, entry)
);
CREATE INDEX queries_by_answer ON queries (answer);

CREATE TABLE hits (  -- those reported. Plugins add their columns when first used, an aligner's as "aligner.NAME"
    answer INTEGER NOT NULL REFERENCES answers (id) ON DELETE CASCADE,
    rank INTEGER NOT NULL,
    template TEXT NOT NULL,
    library TEXT,              -- where several were searched
    label TEXT,
    fold TEXT,
    fold_name TEXT,
    fold_score REAL,
    rc REAL,
    evalue REAL,
    aligner_score REAL,
    second_score REAL,         -- only in answers of format 1
    qstart INTEGER,            -- inclusive; -1 if nothing is aligned
    qend INTEGER,
    tstart INTEGER,
    tend INTEGER,
    qcov REAL,
    tcov REAL,
    alnlen INTEGER,
    qlen INTEGER,
    tlen INTEGER,
    domain INTEGER,
    domain_range TEXT,         -- in the file's own numbers (format 1: positions from 1, and qcov of the whole query)
    domain_rank INTEGER,
    alignment BLOB NOT NULL,
    qcut INTEGER,              -- where a circular permutation is cut, or -1
    template_description TEXT,
    taxid INTEGER,             -- the template's organism
    taxname TEXT,
    prob REAL,                 -- of a shared superfamily
    PRIMARY KEY (answer, rank)
) WITHOUT ROWID;

CREATE TABLE domains (
    answer INTEGER NOT NULL REFERENCES answers (id) ON DELETE CASCADE,
    domain INTEGER NOT NULL,
    scores BLOB NOT NULL,      -- float64: the ranking scores of all that was aligned, best first
    PRIMARY KEY (answer, domain)
);

-- A slow aligner's work, for a search that changes only the scorer, the statistics or the cut.
CREATE TABLE alignments (
    key TEXT NOT NULL,         -- a digest of the map or its part, the libraries, and the aligner's settings
    digest TEXT NOT NULL,      -- of `templates`: a later search adds a row for those that are missing
    map TEXT NOT NULL REFERENCES maps (hash) ON DELETE CASCADE,
    seconds REAL NOT NULL,
    cpu_seconds REAL NOT NULL,
    templates BLOB NOT NULL,   -- int32
    columns TEXT NOT NULL,     -- JSON: the names of the aligner's own columns
    scores BLOB NOT NULL,      -- float64: every score, then each of those columns
    block_counts BLOB NOT NULL,  -- uint16
    blocks BLOB NOT NULL,
    checksum INTEGER,
    PRIMARY KEY (key, digest)
);
CREATE INDEX alignments_by_map ON alignments (map);
CREATE INDEX answers_by_map ON answers (map);

CREATE TABLE views (checksum INTEGER);  -- one row: of the SQL of hit_list and run_list

CREATE VIEW run_list AS
SELECT
    id AS run,
    (SELECT max(started) FROM shards WHERE run = runs.id) AS started,
    (SELECT total(finished) FROM shards WHERE run = runs.id) = shards AS finished,
    (SELECT count(*) FROM queries WHERE run = runs.id) AS queries,
    (SELECT sum(skipped) FROM shards WHERE run = runs.id) AS skipped,
    (SELECT total(seconds) FROM shards WHERE run = runs.id) AS seconds,
    (SELECT total(cpu_seconds) FROM queries JOIN answers ON answers.id = answer WHERE run = runs.id) AS cpu_seconds,
    json_extract(settings, '$.aligner') AS aligner,
    json_extract(settings, '$.scorer') AS scorer,
    json_extract(settings, '$.mode') AS mode,
    (SELECT group_concat(json_extract(value, '$.name'), ', ') FROM json_each(libraries)) AS library,
    inputs
FROM runs;

CREATE VIEW hit_list AS
SELECT
    run, name AS query, rank, template, fold_score, rc, evalue, hits.label, fold, fold_name, aligner_score,
    nullif(qstart + 1, 0) AS qstart, nullif(qend + 1, 0) AS qend,
    nullif(tstart + 1, 0) AS tstart, nullif(tend + 1, 0) AS tend,
    qcov, tcov, alnlen, qlen, tlen, domain, domain_range, domain_rank, library, representation, answer,
    nullif(qcut + 1, 0) AS qcut, template_description, hits.taxid, hits.taxname, prob
FROM queries JOIN answers ON id = queries.answer JOIN hits USING (answer);

CREATE VIEW best_hits AS  -- of each domain of each query
SELECT * FROM hit_list WHERE domain_rank = 1;

CREATE VIEW fold_queries AS  -- which queries hit which folds, each by its best hit
SELECT fold, fold_name, run, query, min(rank) AS rank, template, fold_score, rc, evalue, count(*) AS hits
FROM hit_list WHERE fold IS NOT NULL GROUP BY fold, run, query;
