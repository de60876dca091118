// The page of a multiple alignment: the tree beside the rows, and the superposed structures.

const ROW = 18; // pixels
const SHOWN_AT_FIRST = 8;
const MEMBER_COLOURS = ["#2b8fd6", "#e69f00", "#009e73", "#9467bd", "#d55e00", "#56b4e9", "#8c564b", "#bcbd22"];
const LETTER_COLOURS = { AVILMFWC: "#c3d7f7", KR: "#f7c0ba", DE: "#e5bfe5", NQST: "#bfeabf", HY: "#b9e3e3", G: "#f8d9bb", P: "#eeeeb0" };
const SCALES = { deviation: [0, 5, "Å"], agreement: [1, 0, ""] }; // the values drawn blue and red, and their unit
const BLUE_TO_RED = ["#2166ac", "#67a9cf", "#d1e5f0", "#fddbc7", "#ef8a62", "#b2182b"];

let run; // what family.py wrote, with `members` in the order of the tree

/** The members' numbers from top to bottom, and the branches as a path, in rows down and tree heights across. */
function layOut(tree) {
  const [count, order, places] = [tree.length + 1, [], []];
  for (const stack = [2 * count - 2]; stack.length; ) {
    const node = stack.pop();
    if (node < count) places[node] = [1, order.push(node) - 0.5];
    else stack.push(tree[node - count][1], tree[node - count][0]);
  }
  const branches = tree.map(([a, b, distance], index) => {
    const [x, [xa, ya], [xb, yb]] = [1 - distance / (tree.at(-1)[2] || 1), places[a], places[b]];
    places[count + index] = [x, (ya + yb) / 2];
    return `M${xa} ${ya}H${x}V${yb}H${xb}`;
  });
  return { order, path: branches.join("") };
}

function drawSheet() {
  run.visible = range(0, run.occupancy.length).filter((column) => !byId("compact").checked || run.occupancy[column] >= 0.5);
  const [{ members, visible }, width] = [run, run.visible.length];
  const rows = members.map(({ protein, positions }) => visible.map((column) => protein.sequence[positions[column]] ?? "-"));
  show("cursor", false);
  put("letters", rows.map((row) => row.join("")).join("\n"));
  put("ruler", range(1, Math.floor(width / 10) + 1).map((tens) => String(visible[10 * tens - 1] + 1).padStart(10)).join(""));

  // One pixel a letter lies behind the text, since an element for each would not do for a thousand members.
  const colours = Object.assign(byId("colours"), { width, height: rows.length }).getContext("2d");
  for (const [letters, colour] of Object.entries(LETTER_COLOURS)) {
    colours.fillStyle = colour;
    rows.forEach((row, y) => row.forEach((letter, x) => letters.includes(letter) && colours.fillRect(x, y, 1, 1)));
  }
  for (const id of ["colours", "tree"]) byId(id).style.height = `${ROW * rows.length}px`;
  const bars = Object.assign(byId("bars"), { width, height: 2 * ROW }).getContext("2d");
  bars.fillStyle = "#8c959f";
  [run.occupancy, run.agreement].forEach((values, row) => visible.forEach((column, x) => bars.fillRect(x, (row + 1) * ROW - 1, 1, -(ROW - 3) * values[column])));
}

class FamilyViewer extends Viewer {
  async draw() {
    const isFirst = !this.started;
    if (!(await (this.started ??= this.start()))) {
      show("viewer", false);
      return put("viewer-key", "This browser has no WebGL, so it cannot draw the structures.");
    }
    const [measure, shown] = [byId("colouring").value, run.members.filter(({ box }) => box.checked)];
    const [blue, red, unit] = SCALES[measure] ?? [];
    const onScale = (value) => (value === null ? RIBBONS.rest : BLUE_TO_RED[Math.round(5 * clamp((value - blue) / (red - blue), 0, 1))]);
    this.gl.clear();
    const key = shown.map(({ protein, columns }, index) => {
      const [model, own] = [this.gl.addModel(), MEMBER_COLOURS[index % MEMBER_COLOURS.length]];
      model.addAtoms(cartoonAtoms(protein.ca));
      model.setStyle({}, { cartoon: { arrows: true, colorfunc: ({ resi }) => (SCALES[measure] ? onScale(run[measure][columns[resi]]) : own) } });
      model.setClickable({}, true, ({ resi }) => this.onMark(columns[resi]));
      return swatch(own, protein.id);
    });
    const steps = BLUE_TO_RED.map((colour, step) => swatch(colour, `${rounded(blue + ((red - blue) * step) / 5)} ${unit}`));
    put("viewer-key", ...(SCALES[measure] ? steps : key));
    if (isFirst) this.gl.zoomTo().zoom(1.1);
    this.shown = shown;
    this.mark(this.column);
  }

  mark(column) {
    this.column = column;
    if (!this.shown) return;
    this.gl.removeAllShapes();
    for (const [x, y, z] of this.shown.map(({ protein, positions }) => protein.ca[positions[column]]).filter(Boolean)) {
      this.gl.addSphere({ center: { x, y, z }, radius: 1, color: "#cc2f83" });
    }
    this.gl.render();
  }
}

const viewer = new FamilyViewer(byId("viewer"), markColumn);

function markColumn(column, member) {
  const measures = ["occupancy", "agreement", "deviation"].filter((name) => run[name][column] !== null);
  const values = measures.map((name) => `${name} ${run[name][column].toFixed(2)} ${SCALES[name]?.[2] ?? ""}`.trim());
  const position = member?.positions[column] ?? null;
  put("marked", `Column ${column + 1}: ${values.join(", ")}.`, position !== null && ` ${member.protein.residue(position)} of ${member.protein.id}.`);
  Object.assign(byId("cursor"), { hidden: !run.visible.includes(column) }).style.left = `${run.visible.indexOf(column)}ch`;
  const [sheet, cursor, side] = ["sheet", "cursor", "side"].map((id) => byId(id).getBoundingClientRect());
  if (cursor.width) byId("sheet").scrollLeft += cursor.left - clamp(cursor.left, side.right, sheet.right - ROW);
  viewer.mark(column);
}

async function main() {
  run = await unpack("family");
  const [width, { order, path }] = [run.occupancy.length, layOut(run.tree)];
  run.members = await Promise.all(
    order.map(async (number) => {
      const columns = [];
      const positions = Array.from(run.present.subarray(number * width, (number + 1) * width), (isThere, column) => (isThere ? columns.push(column) - 1 : null));
      const box = html("input", { type: "checkbox", disabled: !run.superposed.includes(number) });
      return { protein: await loadProtein(number), positions, columns, box };
    }),
  );
  const structures = run.members.filter(({ box, protein }) => !box.disabled && !run.unrelated.includes(protein.id));
  const step = Math.ceil(structures.length / SHOWN_AT_FIRST);
  structures.forEach(({ box }, index) => (box.checked = index % step === 0));

  put("totals", `${counted(order.length, "member")} in ${counted(width, "column")}. Occupancy is the share of the members in a column, and agreement how surely they pair there.`);
  put("problem", `Unrelated to the other members, and so aligned by guesswork: ${run.unrelated.join(", ")}.`);
  show("problem", run.unrelated.length);
  put("tree-key", `The tree joins members by how alike their aligned contacts are. Its two main branches differ by ${rounded(run.tree.at(-1)[2], 2)}, where 0 is the same contacts and 1 is none in common.`);
  byId("tree").setAttribute("viewBox", `-0.01 0 1.01 ${order.length}`);
  byId("branches").setAttribute("d", path);
  put("names", ...run.members.map(({ protein: { id }, box }) => html("label", { title: id, class: run.unrelated.includes(id) && "unrelated" }, box, id)));
  // The insertions of a large family would bury what its members share.
  Object.assign(byId("compact"), { checked: run.occupancy.filter((share) => share < 0.5).length > width / 2, onchange: drawSheet });
  drawSheet();

  const markVisible = (index, member) => markColumn(run.visible[clamp(index, 0, run.visible.length - 1)], member);
  byId("grid").onclick = ({ clientX, clientY, target }) => {
    const { left, top, width: pixels } = byId("letters").getBoundingClientRect();
    const member = target.id === "letters" ? run.members[Math.floor((clientY - top) / ROW)] : null;
    markVisible(Math.floor(((clientX - left) / pixels) * run.visible.length), member);
  };
  byId("sheet").onkeydown = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    markVisible(run.visible.indexOf(viewer.column) + move);
  };
  show("viewer-section", run.superposed.length);
  byId("names").onchange = byId("colouring").onchange = () => viewer.draw();
  if (run.superposed.length) await viewer.draw();
  document.body.dataset.drawn = location.hash; // tests wait for this
}

main().catch((reason) => {
  put("problem", `This could not be shown (${reason}). The page needs a browser of 2023 or later.`);
  show("problem", true);
});
