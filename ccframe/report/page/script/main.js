// Draws what the address names, whenever it changes.

const hasOverview = run.queries.length !== 1 || run.skippedCount > 0;
let overviewAddress = address.of({}); // as the reader last left it
let opened = null; // the query that is unpacked: its entry in the run, and the promise of it
let view; // what is on the screen: a query's entry, or null for the overview
let draws = 0;

// A browser would restore a scroll position before the view is drawn, when the page is too short for it.
history.scrollRestoration = "manual";
const scrolls = new Map(); // by view
addEventListener("beforeunload", () => history.replaceState({ ...history.state, scrollY }, ""));

/** Says what the address asks for in vain. */
function drawProblem(query) {
  const { query: name, hit } = address.values();
  const unknown = Object.keys(address.values()).filter((key) => !ADDRESS_NAMES.includes(key));
  const problem =
    (name && query?.key !== name && `This report has no query called ${name}.`) ||
    (hit && !query?.hits.some(({ key }) => key === hit) && (query ? `This report has no hit of ${query.id} called ${hit}.` : `The link names the hit ${hit}, but no query.`)) ||
    (unknown.length > 0 && `This part of the link means nothing here: ${unknown.join(", ")}.`);
  put("problem", problem);
  show("problem", problem);
}

async function draw() {
  const [turn, focused, visited] = [++draws, document.activeElement.id, history.state];
  const name = address.get("query");
  const summary = run.queries.find((query) => query.key === name) ?? (hasOverview ? null : run.queries[0]);
  // It is kept in the history, where it outlasts a reload and stays out of the links that are shared.
  overviewAddress = summary ? (visited?.overviewAddress ?? overviewAddress) : address.with({ query: "", hit: "" });
  history.replaceState({ overviewAddress }, "", summary && !name ? address.with({ query: summary.key }) : null);

  if (summary && opened?.summary !== summary) opened = { summary, query: loadQuery(summary) };
  const query = summary && (await opened.query);
  if (turn !== draws) return; // the reader has moved on
  const before = view;
  view = summary;
  scrolls.set(before, scrollY);
  if (view !== before) scrollTo(0, 0); // not later, or Firefox returns to the old position when the page's height changes
  show("overview", !query);
  show("query", query);
  drawProblem(query);
  if (query && hasOverview) drawNeighbours(query, overviewAddress);
  const drawing = query ? drawQuery(query) : drawOverview();

  // Drawing replaces links, so the focus is put back; or on what the reader has come to.
  const row = !view && before && byId(`query-row-${before.index}`);
  const isNewQuery = view && view !== before && focused && !["previous", "next"].includes(focused);
  (row || byId(isNewQuery ? "name" : focused))?.focus({ preventScroll: true });
  if (view !== before && (visited || !view)) scrollTo(0, scrolls.get(view) ?? visited?.scrollY ?? 0);
  if (row && !visited) row.scrollIntoView({ block: "nearest" });
  if (focused.startsWith("open-") && !visited) byId("hit-section").scrollIntoView({ block: "nearest" });
  await drawing;
  if (turn === draws) document.body.dataset.drawn = location.hash; // tests wait for this
}

for (const control of document.querySelectorAll(".controls [name]")) {
  control.oninput = () => {
    const value = control.type === "checkbox" ? control.checked && "yes" : control.value;
    const changed = address.with({ [control.name]: value, hit: "" });
    // Each letter of a search is no step to go back to.
    if (control.type === "search") location.replace(changed);
    else location.assign(changed);
  };
}

let closedDetails = [];
addEventListener("beforeprint", () => {
  if (view) marker.clear();
  else drawOverview(true);
  closedDetails = [...document.querySelectorAll("details:not([open])")];
  for (const details of closedDetails) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of closedDetails) details.open = false;
  if (!view) drawOverview();
});

put("provenance", run.provenance.join(" "));
addEventListener("unhandledrejection", ({ reason }) => {
  put("problem", `This could not be shown (${reason}). The report needs a browser of 2023 or later.`);
  show("problem", true);
});
addEventListener("hashchange", draw);
draw();
