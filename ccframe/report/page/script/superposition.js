// The method of model/superposition.py. It runs here because a page has far more hits than anyone opens.

const LEAST_PAIRS = 3;

/** {tmScore, rmsd, move} of a hit, where `move` takes a point of the template onto the query; or null. */
function superposition({ query: { protein }, template, pairs, domain }) {
  const placed = pairs.filter(([i, k]) => protein.ca?.[i] && template.ca?.[k]);
  if (placed.length < LEAST_PAIRS) return null;
  const [fixedPoints, movingPoints] = [placed.map(([i]) => protein.ca[i]), placed.map(([, k]) => template.ca[k])];
  const length = [...domain.positions].filter((i) => protein.ca[i]).length;
  const d0 = Math.max(1.24 * Math.cbrt(length - 15) - 1.8, 0.5);
  const tryWeights = (weights) => {
    const { move, squares } = leastSquares(fixedPoints, movingPoints, weights);
    const closeness = squares.map((square) => 1 / (1 + square / d0 ** 2));
    return { move, squares, closeness, tmScore: sumOf(closeness) / length };
  };

  let [seeds, best] = [fragments(placed.length), { tmScore: 0 }];
  for (let round = 0, gain = 1; round < 200 && (round <= 12 || gain >= 1e-6); round += 1) {
    const fits = seeds.map(tryWeights).sort((a, b) => b.tmScore - a.tmScore);
    [gain, best] = [fits[0].tmScore - best.tmScore, fits[0]];
    seeds = fits.slice(0, Math.max(fits.length >> 1, 4)).map(({ closeness }) => closeness.map((value) => value ** 2));
  }
  const rmsd = Math.sqrt(sumOf(tryWeights(placed.map(() => 1)).squares) / placed.length);
  return { tmScore: best.tmScore, rmsd, move: best.move };
}

const sumOf = (values) => values.reduce((sum, value) => sum + value, 0);

/** Weights that are 1 on one fragment, for fragments of many sizes. */
function fragments(count) {
  const sizes = new Set(range(0, 6).map((halvings) => Math.max(count >> halvings, Math.min(4, count))));
  return [...sizes].flatMap((size) =>
    range(0, Math.floor((count - size) / (size >> 1)) + 1).map((index) =>
      Array(count).fill(0).fill(1, index * (size >> 1), index * (size >> 1) + size),
    ),
  );
}

/** The weighted fit of `moving` on `fixed`, and each pair's squared distance after it. */
function leastSquares(fixed, moving, weights) {
  const total = sumOf(weights);
  const [to, from, products] = [3, 3, 9].map((size) => new Float64Array(size));
  weights.forEach((weight, pair) => {
    for (let a = 0; weight && a < 3; a += 1) {
      to[a] += (weight / total) * fixed[pair][a];
      from[a] += (weight / total) * moving[pair][a];
      for (let b = 0; b < 3; b += 1) products[3 * a + b] += (weight / total) * moving[pair][a] * fixed[pair][b];
    }
  });
  const rotation = bestRotation(products.map((value, at) => value - from[Math.floor(at / 3)] * to[at % 3]));
  const moved = (point, axis) => {
    const row = rotation[axis];
    return to[axis] + row[0] * (point[0] - from[0]) + row[1] * (point[1] - from[1]) + row[2] * (point[2] - from[2]);
  };
  const squares = moving.map((point, pair) => {
    const target = fixed[pair];
    return (moved(point, 0) - target[0]) ** 2 + (moved(point, 1) - target[1]) ** 2 + (moved(point, 2) - target[2]) ** 2;
  });
  return { move: (point) => [0, 1, 2].map((axis) => moved(point, axis)), squares };
}

/** Horn's method: the rotation's quaternion is the leading eigenvector of a matrix of these covariances. */
function bestRotation([xx, xy, xz, yx, yy, yz, zx, zy, zz]) {
  // The shift makes every eigenvalue positive, so that repeated squaring leaves only the leading one.
  const shift = 2 * Math.hypot(xx, xy, xz, yx, yy, yz, zx, zy, zz) + 1e-9;
  let matrix = [
    [shift + xx + yy + zz, yz - zy, zx - xz, xy - yx],
    [yz - zy, shift + xx - yy - zz, xy + yx, zx + xz],
    [zx - xz, xy + yx, shift - xx + yy - zz, yz + zy],
    [xy - yx, zx + xz, yz + zy, shift - xx - yy + zz],
  ];
  for (let round = 0; round < 16; round += 1) {
    const scale = (matrix[0][0] + matrix[1][1] + matrix[2][2] + matrix[3][3]) ** 2;
    matrix = matrix.map((a) => matrix.map((b) => (a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]) / scale));
  }
  const longest = matrix.reduce((a, b) => (Math.hypot(...a) > Math.hypot(...b) ? a : b));
  const [w, x, y, z] = longest.map((value) => value / Math.hypot(...longest));
  return [
    [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
    [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
    [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
  ];
}
