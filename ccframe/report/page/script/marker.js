// Marks one residue of the query, or the two of a contact, in all of a hit's views, and names them.

class Marker {
  constructor() {
    Object.assign(this, { views: [], positions: [], isPinned: false });
    byId("unmark").onclick = () => this.clear();
    addEventListener("keydown", ({ key }) => key === "Escape" && this.clear());
  }

  /** Follows the pointer, unless a mark is pinned. */
  point(positions, kind) {
    if (!this.isPinned && !this.isAt(positions)) this.show(positions, kind, false);
  }

  pin(positions, kind) {
    this.show(positions, kind, true);
  }

  toggle(positions, kind) {
    this.show(positions, kind, !(this.isPinned && this.isAt(positions)));
  }

  clear() {
    if (this.positions.length) this.show([], "", false);
  }

  /** What `take` gives while no view shows the mark. */
  without(take) {
    for (const view of this.views) view.mark([]);
    const taken = take();
    for (const view of this.views) view.mark(this.positions);
    return taken;
  }

  isAt(positions) {
    return String(positions) === String(this.positions);
  }

  show(positions, kind, isPinned) {
    Object.assign(this, { positions, isPinned });
    const { query, template, partners } = this.hit;
    const ours = positions.map((i) => query.protein.residue(i));
    const theirs = positions.map((i) => (partners.has(i) ? template.residue(partners.get(i)) : "(none)"));
    put("marked", kind && `${kind[0].toUpperCase()}${kind.slice(1)}: `, `query ${ours.join(" with ")}; template ${theirs.join(" with ")}`);
    show("mark", positions.length);
    show("pin-hint", !isPinned);
    show("unmark", isPinned);
    for (const view of this.views) view.mark(positions);
  }
}
