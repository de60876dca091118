// All the queries of a run, with a row for each domain and for each long stretch that is none.

const FIRST_ROWS = 200; // queries: more than this would make typing a search slow

const OVERVIEW_COLUMNS = [
  {
    key: "query", title: "query", style: "text name", spans: true, value: ({ query }) => query.id,
    meaning: "The protein that was searched, = any identical chains, and its description. Choose it to see its hits.",
    show: (id, { query }) => [
      rowLink(`query-row-${query.index}`, address.of({ query: query.key }), id),
      query.copies.length > 0 && ` = ${query.copies.join(", ")}`,
      query.description && html("div", { class: "quiet" }, query.description),
    ],
  },
  { key: "length", title: "residues", style: "extra", spans: true, meaning: "Its length.", value: ({ query }) => query.length },
  {
    key: "domains", title: "domains", style: "text extra domains", spans: true, value: ({ query }) => query.regions.length,
    meaning: "Its domains along the chain, numbered, and coloured by their verdicts. It sorts by their count.",
    show: (_, { query }) => domainBar({ ...query, domains: query.regions }),
  },
  {
    key: "range", title: "range", style: "text extra range", value: (domain) => domain.range,
    meaning: "The domain's number, and its residues by the file's own numbers.",
    show: (range, { query, number }) => [query.regions.length > 1 && html("span", { class: "quiet" }, `${number}:\u00a0`), ...unbroken(range)],
  },
  {
    key: "verdict", title: "verdict", style: "text extra", meaning: "How sure the domain's best fold is.",
    value: ({ status }) => Object.keys(VERDICTS).indexOf(status),
    show: (_, { status }) => [dot(status), status],
  },
  {
    key: "fold", title: "best fold", style: "text fold", value: (domain) => (isAssigned(domain) ? foldText(domain.best) : domain.reason),
    meaning: "The fold of its best template, or that template if it has no label. None is named for a chance hit. In italics: why it is not convincing.",
    show: (text, domain) => [
      isAssigned(domain) && text,
      domain.reason && html("div", { class: "quiet reason", title: run.reasons[domain.reason] }, domain.reason),
    ],
  },
  {
    key: "evalue", title: "E-value", meaning: EVALUE_MEANING, value: ({ best }) => best?.evalue,
    show: (evalue, { status }) => [evalueText(evalue), html("span", { class: "phone" }, " ", dot(status))],
  },
  { key: "prob", title: "prob", meaning: PROB_MEANING, value: ({ best }) => best?.prob, show: probText },
  {
    key: "superfamily", title: "superfamily", style: "text extra", value: ({ best }) => best?.superfamily,
    meaning: `The best template's, where its probability is ${run.likely} or more. Good hits in other superfamilies lower that.`,
  },
];

/** Each choice of the verdict menu: its words, and whether a domain passes. */
const VERDICT_FILTERS = new Map([
  ["", ["any verdict", () => true]],
  ...Object.keys(VERDICTS).map((status) => [status, [`${status[0] === "u" ? "an" : "a"} ${status} domain`, (domain) => domain.status === status]]),
  ...Object.keys(run.reasons).map((reason) => [reason, [`the reason: ${reason}`, (domain) => domain.reason === reason]]),
  ["unsure", ["no convincing hit", ({ query }) => query.regions.every(({ status }) => status !== "convincing")]],
]);

/** Each word must be within a name, or lead a class by whole numbers: c.2 finds c.2.1 and not c.22. */
function matchesSearch(search, names, classes = []) {
  const isDotted = (name) => name.includes(".");
  const text = [...names, ...classes.filter((name) => !isDotted(name))].join(" ").toLowerCase();
  const leads = (word, name) => name.toLowerCase().startsWith(word) && !/\d\d/.test(word.at(-1) + name[word.length]);
  return search.toLowerCase().split(/\s+/).every((word) => text.includes(word) || classes.filter(isDotted).some((name) => leads(word, name)));
}

/** What an address of the overview lets through. Each menu counts among the domains that the other filters leave. */
function listing(hash) {
  const [search, verdict, fold] = ["search", "verdict", "fold"].map((name) => address.get(name, hash));
  const found = run.queries.flatMap(({ id, description, copies, regions: domains }) => {
    const hits = domains.filter(isAssigned).map(({ best }) => best);
    const names = [id, description, ...copies, ...hits.flatMap((hit) => [hit.template, hit.foldName, hit.description, hit.taxname])];
    return matchesSearch(search, names, hits.map((hit) => hit.superfamily ?? hit.fold).filter(Boolean)) ? domains : [];
  });
  const hasVerdict = VERDICT_FILTERS.get(verdict)?.[1] ?? (() => false);
  const ofFold = found.filter(({ best }) => !fold || best?.fold === fold);
  return {
    ofFold,
    ofVerdict: found.filter(hasVerdict),
    // A query stands where the first of its domains would.
    queries: queriesOf(sortedRows(ofFold.filter(hasVerdict), OVERVIEW_COLUMNS, address.get("sort", hash))),
    skipped: fold ? [] : run.skipped.filter((names) => matchesSearch(search, names)),
  };
}

const queriesOf = (domains) => [...new Set(domains.map(({ query }) => query))];

function drawTotals(domains) {
  const skippedLink = html("a", { href: address.of({ verdict: "skipped" }), id: "to-skipped" }, `${run.skippedCount} skipped`);
  put("totals", run.tally.join(" "), ...(run.skippedCount ? [" ", skippedLink, "."] : []));
  put("reasons-terms", ...definitions(Object.entries(run.reasons)));
  show("reasons", Object.keys(run.reasons).length);
  put("overview-key", ...verdictKey(domains));
}

function drawOverviewFilters(domains, { ofFold, ofVerdict, skipped }) {
  const verdicts = [...VERDICT_FILTERS]
    .filter(([, [, passes]]) => domains.some(passes))
    .map(([value, [words, passes]]) => [value, `${words} (${queriesOf(ofFold.filter(passes)).length})`]);
  fillSelect("verdict", [...verdicts, ...(run.skipped.length ? [["skipped", `no search: skipped (${skipped.length})`]] : [])]);
  fillSelect("overview-fold", foldChoices(ofVerdict.map(({ best, query }) => [best, query])));
  if (byId("search").value !== address.get("search")) byId("search").value = address.get("search");
}

function drawOverview(showAll = address.get("rows") === "all") {
  const [domains, listed] = [run.queries.flatMap((query) => query.regions), listing(location.hash)];
  document.title = "ccframe report";
  drawTotals(domains);
  drawOverviewFilters(domains, listed);

  const { queries } = listed;
  const shown = showAll ? queries : queries.slice(0, FIRST_ROWS);
  const skipped = ["", "skipped"].includes(address.get("verdict")) ? listed.skipped : [];
  drawTable("queries", filledColumns(OVERVIEW_COLUMNS, domains), shown.map((query) => ({ rows: query.regions })), {});
  const passing = queries.length < run.queries.length ? `${queries.length} of ${run.queries.length} queries pass. ` : "";
  put("query-count", passing, shown.length < queries.length && `The first ${shown.length} are shown.`);
  byId("show-all").href = address.with({ rows: "all" });
  show("show-all", shown.length < queries.length);
  show("skipped-section", skipped.length);
  put("skipped", ...definitions(skipped));
  byId("save-overview").onclick = () => saveOverview(queries, skipped);
}
