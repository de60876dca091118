// Reads what data.py wrote. A query and its templates are unpacked only when it is opened.

const run = JSON.parse(byId("run").textContent);
run.queries.forEach((query, index) => {
  query.index = index;
  query.regions ??= query.domains; // the overview's rows, as in `ccframe annotate`
  for (const region of query.regions) region.query = query;
});
giveKeys(run.queries, (query) => query.id);

/** An entry of `run.queries`, with its protein and its hits. */
async function loadQuery(summary) {
  const { protein, domains, hits, blocks, ...described } = await unpack(`query-${summary.index}`);
  const query = { ...summary, ...described, protein: await loadProtein(protein) };
  query.domains = summary.domains.map((domain, index) => ({
    ...domain,
    ...domains[index],
    positions: new Set(domain.segments.flatMap(([first, last]) => range(first, last + 1))),
  }));
  const templates = await Promise.all(hits.protein.map(loadProtein));
  let next = 0;
  query.hits = templates.map((template, row) => {
    const columns = Object.fromEntries(Object.entries(hits).map(([name, values]) => [name, values[row]]));
    const pairs = pairsOf(blocks.subarray(next, (next += 3 * columns.blockCount)));
    return new Hit(columns, query, template, pairs);
  });
  query.hits.forEach((hit, row) => (hit.place ??= row + 1));
  giveKeys(query.hits, (hit) => hit.template.id);
  return query;
}

/** Each block is the steps from the last pair to its first, in the query and the template, and its length. */
function pairsOf(blocks) {
  const pairs = [];
  for (let at = 0; at < blocks.length; at += 3) {
    const [i, k] = pairs.at(-1) ?? [0, 0];
    for (const step of range(0, blocks[at + 2])) pairs.push([i + blocks[at] + step, k + blocks[at + 1] + step]);
  }
  return pairs;
}
