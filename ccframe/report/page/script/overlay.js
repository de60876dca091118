// The contacts of both proteins on the query's positions, in a square that zooms and moves.

const MARK = "#cc2f83";
const UNALIGNED = "#f0f1f3";
const CONTACT_COLOURS = { ...run.colours, "outside the domain": "#b6bfc9" };
const PLOT = { left: 90, top: 4, size: 900 }; // in the canvas's pixels
const CLOSEST_ZOOM = 10; // residues

class Overlay {
  constructor(canvas, marker) {
    Object.assign(this, { canvas, marker });
    canvas.onpointerdown = (event) => {
      Object.assign(this, { grabbed: this.positionAt(event), pressed: event });
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointercancel = () => (this.grabbed = null);
    canvas.onpointerup = (event) => {
      const isClick = this.grabbed && Math.hypot(event.clientX - this.pressed.clientX, event.clientY - this.pressed.clientY) < 5;
      const contact = isClick && this.contactAt(this.grabbed);
      if (contact) marker.toggle(contact.ends, contact.kind);
      this.grabbed = null;
    };
    canvas.onpointermove = (event) => {
      const [x, y] = this.positionAt(event);
      if (this.grabbed) return this.look(this.x + this.grabbed[0] - x, this.y + this.grabbed[1] - y, this.span);
      const contact = this.contactAt([x, y]);
      marker.point(contact?.ends ?? [], contact?.kind);
    };
    canvas.onpointerleave = () => marker.point([]);
    canvas.ondblclick = (event) => this.zoom(2, this.positionAt(event));
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // the page must still scroll
      event.preventDefault();
      this.zoom(Math.exp(-clamp(event.deltaY, -30, 30) / 100), this.positionAt(event));
    };
    canvas.onkeydown = (event) => this.press(event);
    byId("zoom-in").onclick = () => this.zoom(1.6);
    byId("zoom-out").onclick = () => this.zoom(1 / 1.6);
    byId("zoom-reset").onclick = () => this.reset();
  }

  show(hit) {
    const isSameDomain = hit.domain === this.hit?.domain && !hit.query.protein.isComplex; // then the zoom stays, so that hits can be compared
    Object.assign(this, { hit, layers: hit.overlay(), marked: [] });
    this.contacts = Object.entries(this.layers)
      .flatMap(([kind, pairs]) => pairs.map((ends) => ({ kind, ends })))
      .sort((a, b) => a.ends[0] - b.ends[0] || a.ends[1] - b.ends[1]);
    put("overlay-key", ...this.key().map(([colour, text]) => swatch(colour, text)));
    if (isSameDomain) this.draw();
    else this.reset();
  }

  /** [colour, text] for each thing that is drawn. */
  key() {
    return [
      ...Object.entries(run.colours).map(([kind, colour]) => [colour, `${kind} ${this.layers[kind].length}`]),
      this.layers["outside the domain"].length && [CONTACT_COLOURS["outside the domain"], "outside the domain"],
      [UNALIGNED, "not aligned"],
      this.hit.cut && [MARK, "dashes: the circular cut"],
    ].filter(Boolean);
  }

  mark(positions) {
    this.marked = positions;
    this.draw();
  }

  reset() {
    const { segments } = this.hit.domain;
    this.domainSpan = segments.at(-1)[1] - segments[0][0] + 1;
    const shown = this.layers.shared.length ? this.layers.shared : this.layers["query only"];
    if (!this.hit.query.protein.isComplex || !shown.length) return this.look(segments[0][0], segments[0][0], this.domainSpan);
    // Interfaces lie off the diagonal, and fill little of the square.
    const [rows, columns] = [0, 1].map((end) => shown.map((ends) => ends[end]).sort((a, b) => a - b));
    const span = 1.1 * Math.max(rows.at(-1) - rows[0], columns.at(-1) - columns[0], CLOSEST_ZOOM);
    this.look((columns[0] + columns.at(-1) - span) / 2, (rows[0] + rows.at(-1) - span) / 2, span);
  }

  allowedSpan(span) {
    return Math.min(Math.max(span, CLOSEST_ZOOM), this.hit.query.length);
  }

  /** Show `span` residues each way, from column `x` and row `y`. */
  look(x, y, span) {
    this.span = this.allowedSpan(span);
    [this.x, this.y] = [x, y].map((at) => clamp(at, 0, this.hit.query.length - this.span));
    this.canvas.classList.toggle("zoomed", this.span < this.domainSpan - 0.5);
    this.draw();
  }

  zoom(factor, [x, y] = [this.x + this.span / 2, this.y + this.span / 2]) {
    const scale = this.allowedSpan(this.span / factor) / this.span;
    this.look(x - (x - this.x) * scale, y - (y - this.y) * scale, this.span * scale);
  }

  positionAt({ offsetX, offsetY }) {
    const pixels = this.canvas.width / this.canvas.clientWidth;
    const along = (offset, margin) => ((offset * pixels - margin) * this.span) / PLOT.size;
    return [this.x + along(offsetX, PLOT.left), this.y + along(offsetY, PLOT.top)];
  }

  contactAt([x, y]) {
    const [low, high] = [Math.min(x, y) - 0.5, Math.max(x, y) - 0.5];
    let [nearest, least] = [null, Math.max(1, this.span / 40)];
    for (const contact of this.contacts) {
      const distance = Math.hypot(contact.ends[0] - low, contact.ends[1] - high);
      if (distance < least) [nearest, least] = [contact, distance];
    }
    return nearest;
  }

  /** Name the domain's next or previous contact, and bring it into view. */
  step(direction) {
    const inside = this.contacts.filter(({ kind }) => kind !== "outside the domain");
    const contact = inside.at((inside.findIndex(({ ends }) => ends === this.marked) + direction) % inside.length);
    if (!contact) return;
    const [i, j] = contact.ends;
    this.look(clamp(this.x, j + 1 - this.span, j), clamp(this.y, i + 1 - this.span, i), this.span);
    this.marker.pin(contact.ends, contact.kind);
  }

  press(event) {
    const move = (right, down) => this.look(this.x + (right * this.span) / 5, this.y + (down * this.span) / 5, this.span);
    const action = {
      ArrowLeft: () => move(-1, 0), ArrowRight: () => move(1, 0), ArrowUp: () => move(0, -1), ArrowDown: () => move(0, 1),
      "+": () => this.zoom(1.6), "=": () => this.zoom(1.6), "-": () => this.zoom(1 / 1.6),
      n: () => this.step(1), N: () => this.step(1), p: () => this.step(-1), P: () => this.step(-1),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  draw() {
    const pen = this.canvas.getContext("2d");
    const { left, top, size } = PLOT;
    const cell = size / this.span;
    const [column, row] = [(at) => left + (at - this.x) * cell, (at) => top + (at - this.y) * cell];
    pen.fillStyle = "#fff";
    pen.fillRect(0, 0, this.canvas.width, this.canvas.height);
    pen.save();
    pen.beginPath();
    pen.rect(left, top, size, size);
    pen.clip();
    this.drawContacts(pen, column, row, cell);
    this.drawMarks(pen, column, row);
    pen.restore();
    this.drawAxes(pen, column, row);
  }

  drawContacts(pen, column, row, cell) {
    pen.fillStyle = UNALIGNED;
    pen.fill();
    pen.fillStyle = "#fff";
    const runs = runsOf(this.hit.partners.keys()).map(([first, last]) => [first, (last - first + 1) * cell]);
    for (const [i, width] of runs) for (const [j, height] of runs) pen.fillRect(column(i), row(j), width, height);
    const side = cell > 16 ? cell - 2 : Math.max(cell, 4);
    for (const [kind, pairs] of Object.entries(this.layers).reverse()) {
      pen.fillStyle = CONTACT_COLOURS[kind];
      for (const [i, j] of pairs) {
        pen.fillRect(column(i + 0.5) - side / 2, row(j + 0.5) - side / 2, side, side);
        pen.fillRect(column(j + 0.5) - side / 2, row(i + 0.5) - side / 2, side, side);
      }
    }
  }

  drawMarks(pen, column, row) {
    const cross = (at) => {
      pen.beginPath();
      pen.moveTo(column(at), 0);
      pen.lineTo(column(at), this.canvas.height);
      pen.moveTo(0, row(at));
      pen.lineTo(this.canvas.width, row(at));
      pen.stroke();
    };
    Object.assign(pen, { strokeStyle: MARK, lineWidth: 1.5 });
    for (const position of this.marked) cross(position + 0.5);
    const { chains, isComplex } = this.hit.query.protein;
    pen.save();
    pen.strokeStyle = CONTACT_COLOURS["outside the domain"];
    if (isComplex) chains.forEach((chain, at) => at && chain !== chains[at - 1] && cross(at));
    pen.restore();
    pen.lineWidth = 3;
    pen.setLineDash([12, 10]);
    if (this.hit.cut) cross(this.hit.cut[0]);
  }

  drawAxes(pen, column, row) {
    const { left, top, size } = PLOT;
    const { protein } = this.hit.query;
    Object.assign(pen, { strokeStyle: "#d8dee4", lineWidth: 2, fillStyle: "#59636e", textBaseline: "middle" });
    pen.font = "28px system-ui, sans-serif";
    pen.strokeRect(left, top, size, size);
    const ticksFrom = (start) => protein.tickPositions(Math.ceil(start + 0.02 * this.span), Math.floor(start + 0.98 * this.span) - 1, 8);
    const name = (at) => protein.chainPrefix(at, protein.isComplex) + protein.number(at);
    pen.textAlign = "center";
    for (const at of ticksFrom(this.x)) pen.fillText(name(at), column(at + 0.5), top + size + 22);
    pen.fillText("residue of the query", left + size / 2, top + size + 52);
    pen.textAlign = "right";
    for (const at of ticksFrom(this.y)) pen.fillText(name(at), left - 10, row(at + 0.5), left - 12);
  }
}
