// The 3D view, by 3Dmol.js: both structures superposed, or the one that there is, coloured by what was matched.

const RIBBONS = { query: "#2b8fd6", queryRest: "#cfe3f2", template: "#e69f00", templateRest: "#f5e6c4", shared: "#009e73", rest: "#d0d4d9" };

class Viewer {
  constructor(element, onMark) {
    Object.assign(this, { element, onMark, parts: [] });
    element.onkeydown = (event) => {
      const turn = { ArrowLeft: [-15, "vy"], ArrowRight: [15, "vy"], ArrowUp: [-15, "vx"], ArrowDown: [15, "vx"] }[event.key];
      const zoom = { "+": 1.25, "=": 1.25, "-": 0.8 }[event.key];
      if (!this.gl || !(turn || zoom) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      if (turn) this.gl.rotate(...turn);
      else this.gl.zoom(zoom);
    };
  }

  /** The library is unpacked on first use. This resolves to whether the browser can draw. */
  async start() {
    if (!document.createElement("canvas").getContext("webgl2")) return false;
    document.head.append(html("script", {}, new TextDecoder().decode(await inflate("3dmol"))));
    this.gl = $3Dmol.createViewer(this.element, { backgroundColor: "white" });
    return true;
  }

  /** The title, the key, and a part for each structure, whose `pairs` map the query's positions to its own. */
  describe(hit, sharedContacts) {
    const { query: { protein }, template, domain, partners, fit } = hit;
    const domainOnly = protein.ca?.map((point, i) => (domain.positions.has(i) ? point : null)); // the rest would hide it
    const query = { ca: domainOnly, pairs: new Map([...partners.keys()].map((i) => [i, i])) };
    if (fit) {
      const moved = template.ca.map((point) => point && fit.move(point));
      return {
        title: "Superposed",
        parts: [
          { ...query, rest: RIBBONS.queryRest, colourOf: () => RIBBONS.query },
          { ca: moved, pairs: partners, rest: RIBBONS.templateRest, colourOf: () => RIBBONS.template },
        ],
        key: [[RIBBONS.query, protein.isComplex ? "query" : "the query's domain"], [RIBBONS.template, "template"], [`linear-gradient(90deg, ${RIBBONS.queryRest} 50%, ${RIBBONS.templateRest} 50%)`, "pale: not aligned"]],
      };
    }
    const sharing = new Set(sharedContacts.flat());
    const colourOf = (i) => (sharing.has(i) ? RIBBONS.shared : RIBBONS.template);
    return {
      title: template.ca ? "The template" : "The query",
      parts: [{ ...(template.ca ? { ca: template.ca, pairs: partners } : query), rest: RIBBONS.rest, colourOf }],
      key: [[RIBBONS.shared, "aligned, with a shared contact"], [RIBBONS.template, "aligned, with none"], [RIBBONS.rest, "not aligned"]],
    };
  }

  async show(hit, sharedContacts) {
    Object.assign(this, { hit, parts: [] });
    const hasCoordinates = hit.template.ca || hit.query.protein.ca;
    const { title, parts, key } = this.describe(hit, sharedContacts);
    put("viewer-title", hasCoordinates ? title : "3D");
    show("viewer", hasCoordinates);
    const canDraw = hasCoordinates && (await (this.started ??= this.start()));
    if (hit !== this.hit) return;
    for (const id of ["viewer", "save-view"]) show(id, canDraw);
    if (!canDraw) return put("viewer-key", hasCoordinates ? "This browser has no WebGL, so it cannot draw the structures." : "Neither protein has coordinates.");

    put("viewer-key", ...key.map(([colour, text]) => swatch(colour, text)), html("span", { class: "screen" }, "Drag to turn."));
    this.parts = parts;
    this.gl.clear();
    this.gl.resize();
    for (const { ca, pairs, rest, colourOf } of parts) {
      const places = new Map([...pairs].map(([i, own]) => [own, i]));
      const model = this.gl.addModel();
      model.addAtoms(cartoonAtoms(ca).map((atom) => ({ ...atom, properties: { aligned: places.has(atom.resi) } })));
      model.setStyle({}, { cartoon: { arrows: true, colorfunc: ({ resi }) => (places.has(resi) ? colourOf(places.get(resi)) : rest) } });
      model.setClickable({}, true, ({ resi }) => places.has(resi) && this.onMark([places.get(resi)]));
    }
    this.gl.zoomTo({ properties: { aligned: true } }).zoom(1.1);
    this.gl.render();
  }

  mark(positions) {
    if (!this.parts.length) return;
    this.gl.removeAllShapes();
    for (const { ca, pairs } of this.parts) {
      const points = positions.map((i) => ca[pairs.get(i)]).filter(Boolean).map(([x, y, z]) => ({ x, y, z }));
      for (const center of points) this.gl.addSphere({ center, radius: 1.2, color: MARK });
      if (points.length === 2) this.gl.addCylinder({ start: points[0], end: points[1], radius: 0.3, color: MARK });
    }
    this.gl.render();
  }
}
