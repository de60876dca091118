// One query: its domains, their verdicts, and the list of hits that the address lets through.

const SCORE_MEANINGS = {
  fold_score: "About the log odds that the two share a fold.",
  interface_score: "About −log10 of the chance that unrelated interfaces match as well.",
};

function hitColumns(query) {
  const columns = [
    {
      key: "rank", title: "rank", style: "extra", value: (hit) => hit.place,
      meaning: "The place among all templates aligned with this domain. A hit that resembles the convincing ones may rank above one with a lower E-value, and --sort changes the order.",
    },
    {
      key: "template", title: "template", style: "text", meaning: "The protein of the library. ↻ marks a circular permutation.",
      value: (hit) => hit.template.id,
      show: (id, hit) => [rowLink(`hit-row-${query.hits.indexOf(hit)}`, address.with({ hit: hit.key }), id), hit.cut && " ↻"],
    },
    { key: "library", title: "library", style: "text extra long", meaning: "Where the template is.", value: (hit) => hit.library },
    {
      key: "description", title: "description", meaning: "What the template is.", value: (hit) => hit.description,
      style: query.hits.some((hit) => hit.fold) ? "text extra long" : "text long", // a phone has room for one of the two
    },
    {
      key: "chains", title: "chains", style: "text long", meaning: "The query's paired chains, and the template's in the same order.",
      value: (hit) => hit.query_chains && `${hit.query_chains} → ${hit.template_chains}`,
    },
    { key: "interface", title: "interface_rc", meaning: "How alike the contacts between those chains are, from 0 to 1.", value: (hit) => hit.interface_rc, show: fixed(3) },
    { key: "organism", title: "organism", style: "text extra long", meaning: "The template's.", value: (hit) => hit.taxname },
    { key: "label", title: "label", style: "text extra", meaning: "Its place in the library's classification.", value: (hit) => hit.label },
    { key: "fold", title: "fold", style: "text long", meaning: "Its fold.", value: (hit) => hit.foldName ?? hit.fold },
    {
      key: "evalue", title: "E-value", meaning: `${EVALUE_MEANING} The square has the colour of the verdict.`,
      value: (hit) => hit.evalue,
      show: (evalue) => [`${evalueText(evalue)} `, dot(verdictOf(evalue))],
    },
    { key: "prob", title: "prob", meaning: PROB_MEANING, value: (hit) => hit.prob, show: probText },
    {
      key: "tm", title: "TM", style: "extra", value: (hit) => hit.fit?.tmScore, show: fixed(2),
      meaning: "The TM-score, by the domain's length: 1 for equal structures, and above 0.5 mostly for one fold.",
    },
    query.scorer !== "rc" && {
      key: "score", title: query.scorer, style: "extra", meaning: SCORE_MEANINGS[query.scorer] ?? "The score that ranks the hits.",
      value: (hit) => hit.score, show: scoreText,
    },
    {
      key: "rc", title: "rc", style: "extra", value: (hit) => hit.rc, show: fixed(3),
      meaning: "The congruence coefficient: how alike the two maps are under this alignment, from 0 to 1.",
    },
    {
      key: "range", title: "residues", style: "extra", value: (hit) => (hit.query_chains ? null : hit.pairs[0]?.[0]),
      meaning: "The query's aligned part, by its file's own numbers. 16..245 has breaks, which the chosen hit lists.",
      show: (_, hit) => hit.queryOutline(),
    },
    {
      key: "tcov", title: "tcov", style: "extra", value: (hit) => hit.tcov, show: fixed(2),
      meaning: "The share of the template that the alignment spans.",
    },
  ];
  return filledColumns(columns, query.hits);
}

/** A hit that the search left out is in the page only for a verdict to open. */
const reportedHits = (query) => query.hits.filter((hit) => hit.isReported);

/** By domain, best first. */
function listedHits(query) {
  const { domain, fold, evalue, best } = address.values();
  const seen = new Set();
  const isFirstOfFold = (hit) => {
    const key = JSON.stringify([hit.domain.number, hit.fold ?? [hit.key]]);
    return !seen.has(key) && seen.add(key);
  };
  return reportedHits(query)
    .filter((hit) => !domain || hit.domain.number === Number(domain))
    .filter((hit) => !fold || hit.fold === fold)
    .filter((hit) => !evalue || (hit.evalue ?? Infinity) <= Number(evalue))
    .filter((hit) => !best || isFirstOfFold(hit));
}

/** The best hit of the first domain that has the surest verdict among these. */
function surestOf(hits) {
  const level = ({ evalue }) => Object.keys(VERDICTS).indexOf(verdictOf(evalue));
  return [...hits].sort((a, b) => level(a) - level(b) || a.domain.number - b.domain.number || a.evalue - b.evalue)[0];
}

const domainLink = (domain) => address.with({ domain: domain.number, hit: "" });

function drawLayout(query, hit) {
  const { protein, length } = query;
  const aligned = runsOf(hit?.partners.keys() ?? []).map((span) => html("span", { style: placed(span, length) }));
  const numbers = protein
    .tickPositions(Math.ceil(0.02 * length), Math.floor(0.98 * length) - 1, 12)
    .map((at) => html("span", { style: `left: ${(100 * (at + 0.5)) / length}%` }, protein.number(at)));
  put(
    "layout",
    domainBar(query, domainLink),
    html("div", { id: "aligned", class: "track" }, ...aligned),
    html("div", { class: "track axis" }, ...numbers),
  );
  const alignedKey = hit && swatch("var(--ink); height: 4px; vertical-align: middle", `aligned to ${hit.template.id}`);
  put("query-key", ...verdictKey(query.domains), alignedKey);
}

function drawVerdicts(query) {
  const cards = query.domains.map((domain) => {
    const { number, range, status, sentences, leaders } = domain;
    const lines = sentences.map((sentence, index) => {
      const hit = query.hits[leaders[index]];
      const link = { id: `open-${number}-${index}`, class: "screen", "aria-label": `Open ${hit?.template.id}` };
      const open = hit && html("a", { ...link, href: address.with({ hit: hit.key }) }, "Open");
      return html("p", {}, html("span", { class: !index && "answer" }, ...unbroken(sentence)), " ", open);
    });
    const name = html("a", { id: `domain-${number}`, href: domainLink(domain) }, `Domain ${number}`);
    const heading = query.domains.length > 1 ? [name, ", residues "] : ["Residues "];
    return html("div", { class: status }, html("p", { class: "quiet" }, ...heading, ...unbroken(range)), ...lines);
  });
  put("verdicts", ...cards);
}

function drawAdvice({ advice: { causes, remedies } }) {
  show("advice", causes.length);
  const tips = remedies.map((text) => html("li", {}, text));
  put("advice", html("p", {}, causes.join(" "), tips.length > 0 && " What to try:"), tips.length && html("ul", {}, ...tips));
}

function drawFilters(query) {
  const limits = [1e-10, 1e-5, run.convincing, run.plausible, 10].map((limit) => [limit, `≤ ${limit < 0.001 ? limit.toExponential() : limit}`]);
  const ofDomain = reportedHits(query).filter((hit) => ["", String(hit.domain.number)].includes(address.get("domain")));
  fillSelect("domain", [["", "all"], ...query.domains.map(({ number, range }) => [number, `${number}: ${range}`])]);
  fillSelect("fold", foldChoices(ofDomain.map((hit) => [hit, hit])));
  fillSelect("evalue", [["", "any"], ...limits]);
  byId("best").checked = Boolean(address.get("best"));
  byId("domain").parentNode.hidden = query.domains.length < 2;
  byId("fold").parentNode.hidden = !query.hits.some((hit) => hit.fold);
  byId("evalue").parentNode.hidden = query.hits.every((hit) => hit.evalue === null);
}

function drawHits(query, hits, chosen) {
  const columns = hitColumns(query);
  const groups = query.domains
    .map((domain) => ({
      heading: query.domains.length > 1 && [dot(domain.status), ...unbroken(`Domain ${domain.number}, residues ${domain.range}`)],
      rows: sortedRows(hits.filter((hit) => hit.domain === domain), columns),
    }))
    .filter(({ rows }) => rows.length);
  drawTable("hits", columns, groups, { chosen, onArrow: (link) => location.replace(link.href) });
  const omitted = query.omitted ? `; the search reported ${query.omitted} more` : "";
  put("hit-count", `${hits.length} of ${reportedHits(query).length}${omitted}`);
  show("none-pass", !hits.length);
  byId("clear").href = address.with({ domain: "", fold: "", evalue: "", best: "" });
  byId("save-hits").onclick = () => saveHits(query, groups.flatMap(({ rows }) => rows));

  // Not scrollIntoView, which would move the whole page too.
  const [box, row] = [byId("hits").parentNode, byId("hits").querySelector(".chosen")];
  if (!row) return;
  const [highest, lowest] = [row.offsetTop - 2 * row.offsetHeight, row.offsetTop + 2 * row.offsetHeight - box.clientHeight];
  // A row from afar goes to the top, with the next best below it.
  box.scrollTop = lowest - box.scrollTop > 2 * row.offsetHeight ? highest : clamp(box.scrollTop, lowest, highest);
}

/** They are those of the overview, as it was filtered and sorted. */
function drawNeighbours(query, overviewAddress) {
  const { queries } = listing(overviewAddress);
  const at = queries.findIndex(({ index }) => index === query.index);
  const link = (id, other, text) => at >= 0 && other && html("a", { id, href: address.of({ query: other.key }) }, text);
  put(
    "neighbours",
    at >= 0 && html("span", { id: "among", class: "quiet" }, `${at + 1} of ${queries.length}`),
    html("a", { id: "to-overview", href: overviewAddress }, "All queries"),
    link("previous", queries[at - 1], "Previous"),
    link("next", queries[at + 1], "Next"),
  );
}

async function drawQuery(query) {
  const hits = listedHits(query);
  const chosen = query.hits.find((hit) => hit.key === address.get("hit")) ?? surestOf(hits);
  document.title = `${query.id}: ccframe report`;
  put("name", query.id);
  put("description", query.description);
  put("method", `${counted(query.length, "residue")}, ${query.origin}; ${query.method}`);
  put("sequence", /[^X]/.test(query.protein.sequence) && `Its sequence: ${query.protein.sequence}`);
  const { notes } = query;
  put("notes", notes.length > 0 && `${notes.length > 1 ? "Notes" : "Note"}: ${notes.join("; ")}`);
  show("hits-section", reportedHits(query).length);
  drawLayout(query, chosen);
  drawVerdicts(query);
  drawAdvice(query);
  drawFilters(query);
  drawHits(query, hits, chosen);
  await drawHit(chosen);
}
