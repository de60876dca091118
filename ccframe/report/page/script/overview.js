// All the queries of a run, a row for each.

const FIRST_ROWS = 200; // more than this would make typing a search slow

const surest = (query) => Math.min(...query.domains.map(({ status }) => Object.keys(VERDICTS).indexOf(status)));
const lowestEvalue = (query) => query.domains.map(({ best }) => best?.evalue ?? null).filter((e) => e !== null).sort((a, b) => a - b)[0];
const lineForEachDomain = (content) => (_, query) => query.domains.map((domain) => html("div", {}, ...[content(domain) ?? "–"].flat()));

const QUERY_COLUMNS = [
  {
    key: "query", title: "query", style: "text name", meaning: "The protein that was searched, = any identical chains. Choose it to see its hits.",
    value: (query) => query.id,
    show: (id, query) => [
      rowLink(`query-row-${query.index}`, address.of({ query: query.key }), id),
      query.copies.length > 0 && ` = ${query.copies.join(", ")}`,
    ],
  },
  { key: "length", title: "residues", style: "extra", meaning: "Its length.", value: (query) => query.length },
  {
    key: "domains", title: "domains", style: "text domains",
    meaning: "Its domains along the chain, numbered, and coloured by their verdicts. It sorts by their count.",
    value: (query) => query.domains.length,
    show: (_, query) => domainBar(query),
  },
  {
    key: "range", title: "range", style: "text extra long range", meaning: "Each domain's residues, by the file's own numbers.",
    value: (query) => query.domains[0]?.range,
    show: lineForEachDomain((domain) => domain.range),
  },
  {
    key: "verdict", title: "verdict", style: "text extra", meaning: "How sure each domain's best fold is.",
    value: surest,
    show: lineForEachDomain(({ status }) => [dot(status), VERDICTS[status].name]),
  },
  {
    key: "fold", title: "best fold", style: "text long",
    meaning: "The fold of each domain's best template, or that template if it has no label. None is named for a chance hit.",
    value: (query) => query.domains.filter(isAssigned).map(({ best }) => foldText(best))[0],
    show: lineForEachDomain((domain) => (isAssigned(domain) ? foldText(domain.best) : null)),
  },
  {
    key: "evalue", title: "E-value", meaning: EVALUE_MEANING,
    value: lowestEvalue,
    show: lineForEachDomain(({ best }) => ((best?.evalue ?? null) === null ? null : evalueText(best.evalue))),
  },
];

function matchesSearch(...texts) {
  const text = texts.join(" ").toLowerCase();
  return address.get("search").toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

function listedQueries() {
  const [verdict, fold] = [address.get("verdict"), address.get("fold")];
  const passes = (domain) => (!verdict || domain.status === verdict) && (!fold || (isAssigned(domain) && domain.best.fold === fold));
  const queries = run.queries.filter(({ id, copies, domains }) => {
    const found = domains.filter(isAssigned).flatMap(({ best }) => [foldText(best), best.template, best.label]);
    return (!(verdict || fold) || domains.some(passes)) && matchesSearch(id, ...copies, ...found);
  });
  return sortedRows(queries, QUERY_COLUMNS);
}

function drawOverview(showAll = address.get("rows") === "all") {
  const domains = run.queries.flatMap((query) => query.domains);
  const tallies = Object.entries(VERDICTS)
    .map(([status, { name }]) => [status, name, domains.filter((domain) => domain.status === status).length])
    .filter(([, , count]) => count);
  const skippedLink = html("a", { href: address.of({ verdict: "skipped" }), id: "to-skipped" }, `${run.skippedCount} skipped`);
  document.title = "ccframe report";
  put(
    "totals",
    `${counted(run.queries.length, "query", "queries")} with ${counted(domains.length, "domain")}`,
    ...tallies.map(([, name, count], index) => `${index ? "," : ":"} ${count} ${name}`),
    ...(run.skippedCount ? ["; ", skippedLink] : []),
  );
  put("overview-key", ...verdictKey(domains));
  if (run.skippedCount) tallies.push(["skipped", "skipped", run.skippedCount]);
  fillSelect("verdict", [["", "all"], ...tallies.map(([status, name, count]) => [status, `${name} (${count})`])]);
  fillSelect("overview-fold", foldChoices(domains.filter(isAssigned).map(({ best }) => best)));
  if (byId("search").value !== address.get("search")) byId("search").value = address.get("search");

  const queries = listedQueries();
  const rows = showAll ? queries : queries.slice(0, FIRST_ROWS);
  const skipped = run.skipped.filter(([name, reason]) => matchesSearch(name, reason));
  drawTable("queries", QUERY_COLUMNS, [{ rows }], {});
  const passing = queries.length < run.queries.length ? `${queries.length} of ${run.queries.length} queries pass. ` : "";
  put("query-count", passing, rows.length < queries.length && `The first ${rows.length} are shown.`);
  byId("show-all").href = address.with({ rows: "all" });
  show("show-all", rows.length < queries.length);
  show("skipped-section", skipped.length);
  put("skipped", ...definitions(skipped));
  byId("save-overview").onclick = () => saveOverview(queries);
}
