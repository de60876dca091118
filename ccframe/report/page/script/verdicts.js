// The verdicts' words and colours, and the bar that lays domains out along a chain.

/** From the surest. Each key is also a class of page.css, which gives the colour. */
const VERDICTS = {
  convincing: `E ≤ ${run.convincing}`,
  plausible: `E ≤ ${run.plausible}, worth a look`,
  uncalibrated: "this method has no E-value",
  unconvincing: "no better than chance",
};
const EVALUE_MEANING = "How many unrelated templates would score as well by chance. Lower is surer.";
const PROB_MEANING = "The probability that the domain and the template are of one superfamily, and so homologous.";

const verdictOf = (evalue) =>
  evalue === null ? "uncalibrated" : evalue <= run.convincing ? "convincing" : evalue <= run.plausible ? "plausible" : "unconvincing";
const dot = (status) => html("span", { class: `dot ${status}`, title: status });
const isAssigned = (domain) => domain.best !== null && domain.status !== "unconvincing";
const foldText = ({ fold, foldName, template, description }) => [fold ?? template, fold ? foldName : description].filter(Boolean).join(" ");

function verdictKey(domains) {
  const isUsed = (status) => status !== "uncalibrated" || domains.some((domain) => domain.status === status);
  const keys = Object.keys(VERDICTS).filter(isUsed);
  return [
    ...keys.map((status) => html("span", {}, dot(status), `${status}: ${VERDICTS[status]}`)),
    swatch("var(--line); height: 3px; vertical-align: middle", "in no domain"),
  ];
}

/** The style that places a run of positions on a track. */
const placed = ([first, last], length) => `left: ${(100 * first) / length}%; width: ${(100 * (last - first + 1)) / length}%`;

/** `linkOf(domain)`, if given, makes each domain a link. */
function domainBar({ domains, length }, linkOf) {
  const boxes = domains.flatMap((domain) => {
    const fold = isAssigned(domain) ? (domain.best.fold ?? domain.best.template) : "";
    const number = domains.length > 1 && String(domain.number);
    const label = () => [number, fold && html("span", { class: number && "if-room" }, number && ": ", fold)];
    const title = `Domain ${domain.number}, residues ${domain.range}: ${domain.status}${domain.reason ? `, ${domain.reason}` : ""}`;
    // The verdicts below have the same links, so Tab need not stop here.
    const link = linkOf ? { href: linkOf(domain), tabindex: -1 } : {};
    return domain.segments.map((segment) =>
      html(linkOf ? "a" : "span", { class: domain.status, style: placed(segment, length), title, ...link }, ...label()),
    );
  });
  return html("div", { class: "track chain" }, ...boxes);
}

/** Choices for a select, from pairs of a hit and what it counts as. They are in the classification's order, which typing follows. */
function foldChoices(pairs) {
  const folds = new Map();
  for (const [hit, item] of pairs.filter(([hit]) => hit?.fold)) {
    if (!folds.has(hit.fold)) folds.set(hit.fold, { text: foldText(hit), items: new Set() });
    folds.get(hit.fold).items.add(item);
  }
  const ordered = [...folds].sort(([a], [b]) => inNaturalOrder(a, b));
  return [["", "all"], ...ordered.map(([fold, { text, items }]) => [fold, `${text} (${items.size})`])];
}
