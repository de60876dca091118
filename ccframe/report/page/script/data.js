// Reads what data.py wrote. A query and its templates are unpacked only when it is opened.

const run = JSON.parse(byId("run").textContent);
run.queries.forEach((query, index) => (query.index = index));
giveKeys(run.queries, (query) => query.id);

async function inflate(id) {
  const packed = Uint8Array.from(atob(byId(id).textContent), (letter) => letter.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** The inverse of `pack` in packing.py. */
async function unpack(id) {
  const bytes = await inflate(id);
  const start = bytes.indexOf(10) + 1;
  const [fields, sizes] = JSON.parse(new TextDecoder().decode(bytes.subarray(0, start)));
  const count = (bytes.length - start) / 4;
  const numbers = new Int32Array(count).map((_, index) => {
    const folded = [0, 1, 2, 3].reduce((sum, byte) => sum | (bytes[start + byte * count + index] << (8 * byte)), 0);
    return (folded >>> 1) ^ -(folded & 1);
  });
  let next = 0;
  for (const [name, size] of Object.entries(sizes)) fields[name] = numbers.subarray(next, (next += size));
  return fields;
}

const loadProtein = async (number) => new Protein(await unpack(`protein-${number}`));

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
