// Reads what packing.py wrote.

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
