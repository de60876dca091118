// The alignment in blocks of ten columns, which wrap to any width.

const BLOCK = 10;

class AlignmentView {
  constructor(element, marker) {
    this.element = element;
    const under = ({ target }) => (target.dataset.position ? [Number(target.dataset.position)] : []);
    element.onpointerover = (event) => marker.point(under(event));
    element.onpointerleave = () => marker.point([]);
    element.onclick = (event) => under(event).length && marker.toggle(under(event));
    element.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step || event.altKey) return;
      event.preventDefault();
      const next = this.marked.length ? this.marked[0] + step : this.hit.pairs[0]?.[0];
      if (this.cells.has(next)) marker.pin([next]);
    };
  }

  show(hit) {
    Object.assign(this, { hit, cells: new Map(), marked: [] });
    const [query, template, columns] = [hit.query.protein, hit.template, hit.columns()];
    const cellOf = ([i, k]) => {
      const kind = i === null || k === null ? "gap" : hit.isIdentical(i, k) ? "same" : "pair";
      const cell = html("span", { class: kind, "data-position": i }, `${query.sequence[i] ?? "-"}\n${template.sequence[k] ?? "-"}`);
      cell.classList.toggle("cut", i === hit.cut?.[0]);
      if (i !== null) this.cells.set(i, cell);
      return cell;
    };
    /** The number of a block's first residue, set over or under it. */
    const numberOf = (protein, positions) => {
      const first = positions.findIndex((at) => at !== null);
      return html("div", { style: `padding-left: ${Math.max(first, 0)}ch` }, html("small", {}, first >= 0 && protein.number(positions[first])));
    };
    const blocks = range(0, Math.ceil(columns.length / BLOCK)).map((index) => {
      const part = columns.slice(BLOCK * index, BLOCK * (index + 1));
      const [above, below] = [numberOf(query, part.map(([i]) => i)), numberOf(template, part.map(([, k]) => k))];
      return html("div", { class: "block" }, above, ...part.map(cellOf), below);
    });
    this.element.replaceChildren(...blocks);
    put(
      "alignment-key",
      html("span", {}, "The query is above, the template below, by their files' own numbers."),
      swatch("#e6edf3", "paired"),
      swatch("#b9ddf5", "identical"),
      hit.cut && swatch(`${MARK}; width: 3px`, "the circular cut"),
      html("span", {}, "- is a gap"),
      (query.sequence + template.sequence).includes("X") && html("span", {}, `X is an unknown residue${/[^X]/.test(query.sequence) ? "" : "; search with --sequence to name them"}`),
    );
  }

  mark(positions) {
    for (const position of this.marked) this.cells.get(position)?.classList.remove("marked");
    for (const position of positions) this.cells.get(position)?.classList.add("marked");
    this.marked = positions;
  }
}
