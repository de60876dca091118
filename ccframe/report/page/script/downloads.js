// What the reader can take away: tables, the alignment, models and pictures.

/** As `word` and `cell` in report/text.py: safe in a file's name, and safe in a spreadsheet. */
const word = (text) => text.replace(/[^\p{L}\p{N}_.+-]|^[.+-]/gu, "_");
function cell(value) {
  if (typeof value !== "string") return (value ?? null) === null ? "" : rounded(value, 6);
  const text = value.replace(/[\0-\x1f]/g, (control) => JSON.stringify(control).slice(1, -1));
  return /^\s*[=+\-@"]/.test(text) ? `'${text}` : text;
}

function saveUrl(name, href) {
  html("a", { href, download: name }).click();
}

function saveLines(name, lines) {
  const href = URL.createObjectURL(new Blob(lines.map((line) => `${line}\n`)));
  saveUrl(name, href);
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** `columns` gives each row's value, by the names that the command's tables have. */
function saveTable(name, rows, columns) {
  const lines = rows.map((row) => Object.values(columns).map((value) => cell(value(row))).join("\t"));
  saveLines(name, [Object.keys(columns).join("\t"), ...lines]);
}

function saveOverview(queries, skipped) {
  const unsearched = skipped.map(([id, whySkipped]) => ({ query: { id }, status: "skipped", whySkipped }));
  saveTable("domains.tsv", [...queries.flatMap(({ regions }) => regions), ...unsearched], {
    query: ({ query }) => query.id,
    domain: ({ number }) => number,
    domain_range: ({ range }) => range,
    verdict: ({ status }) => status,
    fold: ({ best }) => best?.fold,
    fold_name: ({ best }) => best?.foldName,
    superfamily: ({ best }) => best?.superfamily,
    template: ({ best }) => best?.template,
    evalue: ({ best }) => best?.evalue,
    prob: ({ best }) => best?.prob,
    reason: ({ reason }) => reason,
    description: ({ query }) => query.description,
    why_skipped: ({ whySkipped }) => whySkipped,
  });
}

function saveHits(query, hits) {
  // Coordinates are rounded in the page, so more digits would not be the command's.
  const toTwoDecimals = (value) => value && Number(value.toFixed(2));
  saveTable(`${word(query.id)}.tsv`, hits, {
    query: () => query.id,
    template: (hit) => hit.template.id,
    ...(hits.some((hit) => hit.library) && { library: (hit) => hit.library }),
    domain: (hit) => hit.domain.number,
    domain_range: (hit) => hit.domain.range,
    domain_rank: (hit) => hit.place,
    label: (hit) => hit.label,
    fold: (hit) => hit.fold,
    fold_name: (hit) => hit.foldName,
    template_description: (hit) => hit.description,
    taxid: (hit) => hit.taxid,
    taxname: (hit) => hit.taxname,
    evalue: (hit) => hit.evalue,
    ...(hits.some((hit) => hit.prob !== null) && { prob: (hit) => hit.prob }),
    [query.scorer]: (hit) => hit.score,
    rc: (hit) => hit.rc,
    ...(query.protein.isComplex && Object.fromEntries(["query_chains", "template_chains", "interface_rc"].map((name) => [name, (hit) => hit[name]]))),
    qauthor: (hit) => hit.queryRange(true),
    tauthor: (hit) => hit.templateRange(true),
    qauthor_cut: ({ cut }) => cut && query.protein.chainPrefix(cut[0], true) + query.protein.number(cut[0]),
    npairs: (hit) => hit.pairs.length,
    tcov: (hit) => hit.tcov,
    qtmscore: (hit) => toTwoDecimals(hit.fit?.tmScore),
    rmsd: (hit) => toTwoDecimals(hit.fit?.rmsd),
  });
}

function fastaLines(hit) {
  const { query: { protein }, template, cut } = hit;
  const columns = hit.columns(true);
  return [
    `>${word(protein.id)}`,
    columns.map(([i]) => protein.sequence[i] ?? "-").join(""),
    `>${word(template.id)}${template.id === protein.id ? "_2" : ""} tauthor=${cell(hit.templateRange(true))}${cut ? ` qcut=${cut[0] + 1} tfirst=${hit.pairs[0][1] + 1}` : ""}`,
    columns.map(([, k]) => template.sequence[k] ?? "-").join(""),
  ];
}

/** The residues of `protein`, at the [CA, CB] that `atomsAt` gives for a position, where it gives any. */
function atomLines(protein, atomsAt) {
  const chains = [...new Set(protein.chains)];
  const letterOf = (chain) => (chains.every((name) => name.length === 1) ? chain : String.fromCharCode(65 + (chains.indexOf(chain) % 26)));
  const lines = [];
  for (const at of range(0, protein.length)) {
    const [ca, cb] = atomsAt(at);
    const name = (RESIDUE_NAMES[protein.sequence[at]] ?? "UNK").toUpperCase();
    const residue = `${name} ${letterOf(protein.chains[at])}${String(protein.numbers[at]).padStart(4)}${protein.insertions[at] ?? " "}`;
    const hasCb = name !== "GLY" && distance(ca, cb) > 0.1; // a map's CB of glycine is its CA
    for (const [atom, point] of [["CA", ca], ["CB", hasCb && cb]].filter(([, point]) => point)) {
      const coordinates = point.map((value) => value.toFixed(3).padStart(8)).join("");
      lines.push(`ATOM  ${String(lines.length + 1).padStart(5)}  ${atom}  ${residue}   ${coordinates}  1.00  0.00           C`);
    }
  }
  return lines;
}

const remarks = (...lines) => [...lines, "Coordinates are rounded to 0.1 A. The ccframe command writes exact ones."].map((line) => `REMARK  99 ${line}`);

function threadedLines({ query: { protein }, template, partners }) {
  return [
    ...remarks(`Threaded model of ${word(protein.id)}, made by ccframe:`, `the CA and CB atoms of ${word(template.id)}, not refined.`),
    ...atomLines(protein, (i) => [template.ca[partners.get(i)], template.cb[partners.get(i)]]),
    "END",
  ];
}

function superposedLines({ query: { protein }, template, domain, fit }) {
  return [
    ...remarks(
      `Model 1 is ${word(protein.id)} and model 2 is ${word(template.id)}.`,
      `TM-score ${fit.tmScore.toFixed(2)} by the length of residues ${cell(domain.range)} of the first.`,
    ),
    "MODEL        1",
    ...atomLines(protein, (i) => [protein.ca[i], protein.cb[i]]),
    "ENDMDL",
    "MODEL        2",
    ...atomLines(template, (k) => [template.ca[k], template.cb[k]].map((point) => point && fit.move(point))),
    "ENDMDL",
    "END",
  ];
}

/** The overlay as it is shown, under a title and over its key. */
function overlayPicture(hit) {
  const key = overlay.key();
  const picture = html("canvas", { width: 1020, height: overlay.canvas.height + 100 + 40 * Math.ceil(key.length / 3) });
  const pen = picture.getContext("2d");
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, picture.width, picture.height);
  pen.drawImage(overlay.canvas, 0, 60);
  Object.assign(pen, { fillStyle: "#1b1f24", font: "28px system-ui, sans-serif" });
  pen.fillText(`${hit.query.id} against ${hit.title()}`, PLOT.left, 42, PLOT.size);
  key.forEach(([colour, text], index) => {
    const [x, y] = [PLOT.left + 300 * (index % 3), overlay.canvas.height + 110 + 40 * Math.floor(index / 3)];
    pen.fillStyle = colour;
    pen.fillRect(x, y - 22, 22, 22);
    pen.fillStyle = "#1b1f24";
    pen.fillText(text, x + 30, y, 260);
  });
  return picture.toDataURL();
}

function offerDownloads(hit) {
  const name = word(`${hit.query.id}_${hit.title().replaceAll(", ", "_")}`);
  const offer = (id, isPossible, save) => Object.assign(byId(id), { hidden: !isPossible, onclick: save });
  offer("save-alignment", hit.pairs.length, () => saveLines(`${name}.fasta`, fastaLines(hit)));
  offer("save-model", hit.pairs.length && hit.template.ca, () => saveLines(`${name}.pdb`, threadedLines(hit)));
  offer("save-superposed", hit.fit, () => saveLines(`${name}.superposed.pdb`, superposedLines(hit)));
  offer("save-overlay", true, () => saveUrl(`${name}.contacts.png`, marker.without(() => overlayPicture(hit))));
  offer("save-view", false, () => saveUrl(`${name}.png`, marker.without(() => viewer.gl.pngURI())));
}
