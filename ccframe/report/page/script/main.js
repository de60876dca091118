// Draws what the address names, whenever it changes.

const hasOverview = run.queries.length !== 1 || run.skippedCount > 0;
let overviewAddress = "#";
let opened = null; // the query that is unpacked: its entry in the run, and the promise of it
let draws = 0;

async function draw() {
  const [turn, focused, before] = [++draws, document.activeElement.id, byId("query").hidden ? null : opened];
  const name = address.get("query");
  const summary = run.queries.find((query) => query.key === name) ?? (hasOverview ? null : run.queries[0]);
  put("problem", `This report has no query called ${name}.`);
  show("problem", name && summary?.key !== name);
  if (summary && !name) history.replaceState(null, "", address.with({ query: summary.key }));

  let drawing = null;
  if (summary) {
    if (opened?.summary !== summary) opened = { summary, query: loadQuery(summary) };
    const query = await opened.query;
    if (turn !== draws) return; // the reader has moved on
    show("overview", false);
    show("query", true);
    drawing = drawQuery(query, hasOverview && overviewAddress);
  } else {
    overviewAddress = address.with({ query: "" });
    show("query", false);
    show("overview", true);
    drawOverview();
  }

  // Drawing replaces links, so the focus is put back; or on what the reader has come to.
  if (summary && summary !== before?.summary && focused && !["previous", "next"].includes(focused)) {
    byId("name").focus();
    scrollTo(0, 0);
  } else if (!summary && before) byId(`query-row-${before.summary.index}`)?.focus();
  else byId(focused)?.focus({ preventScroll: true });
  if (focused.startsWith("open-")) byId("hit-section").scrollIntoView({ block: "nearest" });
  await drawing;
  if (turn === draws) document.body.dataset.drawn = location.hash; // tests wait for this
}

for (const control of document.querySelectorAll(".controls [name]")) {
  control.oninput = () => {
    const value = control.type === "checkbox" ? control.checked && "yes" : control.value;
    const changed = address.with({ [control.name]: value, hit: "", ...(control.name === "domain" && { fold: "" }) });
    // Each letter of a search is no step to go back to.
    if (control.type === "search") location.replace(changed);
    else location.assign(changed);
  };
}

let closedDetails = [];
addEventListener("beforeprint", () => {
  if (!byId("overview").hidden) drawOverview(true);
  closedDetails = [...document.querySelectorAll("details:not([open])")];
  for (const details of closedDetails) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of closedDetails) details.open = false;
  if (!byId("overview").hidden) drawOverview();
});

put("provenance", run.provenance.join(" "));
addEventListener("unhandledrejection", ({ reason }) => {
  put("problem", `This could not be shown (${reason}). The report needs a browser of 2023 or later.`);
  show("problem", true);
});
addEventListener("hashchange", draw);
draw();
