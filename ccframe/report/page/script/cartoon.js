// What 3Dmol.js needs to draw ribbons, from CA atoms alone.

/** Typical CA distances in Å from a residue to the second, third and fourth after it, and their tolerance. */
const SHAPES = { h: [[5.45, 5.18, 6.37], 1.2], s: [[6.4, 10.2, 13], 1.42] };
const LONGEST_STEP = 4.5; // between the CA atoms of bonded residues

const difference = (a, b) => a.map((value, axis) => value - b[axis]);
const distance = (a, b) => (a && b ? Math.hypot(...difference(a, b)) : NaN);
const crossProduct = (a, b) => [0, 1, 2].map((axis) => a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3]);

/** For each residue h, s or c: helix, strand or coil. */
function secondaryStructure(ca) {
  const shapes = ca.map(() => "c");
  for (const start of range(0, ca.length - 4)) {
    for (const [shape, [distances, tolerance]] of Object.entries(SHAPES)) {
      const fits = (expected, index) =>
        range(start, start + 3 - index).every((at) => Math.abs(distance(ca[at], ca[at + index + 2]) - expected) < tolerance);
      if (distances.every(fits)) shapes.fill(shape, start + 1, start + 4);
    }
  }
  return shapes;
}

/** A CA for each residue, and an O that turns its ribbon. `resi` is the position. */
function cartoonAtoms(ca) {
  const shapes = secondaryStructure(ca);
  let piece = 0;
  return ca.flatMap((point, at) => {
    if (!point) return [];
    if (!(distance(point, ca[at - 1]) < LONGEST_STEP)) piece += 1;
    const bend = ca[at - 1] && ca[at + 1] ? crossProduct(difference(point, ca[at - 1]), difference(ca[at + 1], point)) : [0, 0, 1];
    const side = point.map((value, axis) => value + bend[axis] / (Math.hypot(...bend) || 1));
    const residue = { resn: "UNK", resi: at, rescode: at, chain: String(piece), reschain: piece, ss: shapes[at] };
    Object.assign(residue, { ssbegin: shapes[at - 1] !== shapes[at], ssend: shapes[at + 1] !== shapes[at] });
    return [["CA", "C", point], ["O", "O", side]].map(([atom, elem, [x, y, z]]) => ({ ...residue, atom, elem, x, y, z }));
  });
}
