// One hit, and what follows from its alignment. The tests hold each of these to what the command gives.

class Hit {
  constructor(columns, query, template, pairs) {
    Object.assign(this, columns, { query, template, pairs, domain: query.domains[columns.domain] });
    this.partners = new Map(pairs); // the template's position for each aligned one of the query
    /** For a circular permutation, the pair at which the template starts over. */
    this.cut = pairs.find(([, k]) => k < pairs[0][1]) ?? null;
    this.fit = superposition(this);
  }

  /** The template, and what tells this hit from others to a template of that name. */
  title() {
    return [this.template.id, this.query.domains.length > 1 && `domain ${this.domain.number}`, this.library].filter(Boolean).join(", ");
  }

  queryRange(namesChains) {
    if (!this.pairs.length) return "";
    const spanned = range(this.pairs[0][0], this.pairs.at(-1)[0] + 1).filter((i) => this.domain.positions.has(i));
    return runsOf(spanned).map((ends) => this.query.protein.rangeText(...ends, namesChains)).join(",");
  }

  /** A range that breaks at every missing loop would fill a table. */
  queryOutline() {
    const [whole, { protein }] = [this.queryRange(), this.query];
    const ends = [this.pairs[0][0], this.pairs.at(-1)[0]].map((i) => protein.chainPrefix(i) + protein.number(i));
    return whole.includes(",") ? ends.join("..") : whole;
  }

  templateRange(namesChains) {
    const cut = this.cut ? this.pairs.indexOf(this.cut) : 0;
    const sides = [this.pairs.slice(0, cut), this.pairs.slice(cut)].filter((side) => side.length);
    return sides.map((side) => this.template.rangeText(side[0][1], side.at(-1)[1], namesChains)).join(",");
  }

  isIdentical(i, k) {
    const letter = this.query.protein.sequence[i];
    return letter !== "X" && letter === this.template.sequence[k];
  }

  /** [i, k] for each column of the alignment, with null for a gap. It covers the `whole` proteins, or just the hit. */
  columns(whole = false) {
    if (!this.pairs.length) return [];
    const length = this.template.length;
    // Past a cut the template's positions count on, so that they always increase.
    const pairs = this.pairs.map(([i, k]) => [i, k < this.pairs[0][1] ? k + length : k]);
    const origin = this.cut ? pairs[0][1] : 0;
    let [nextI, nextK] = whole ? [0, origin] : pairs[0];
    const columns = [];
    const skipTo = (i, k) => {
      columns.push(...range(nextI, i).map((at) => [at, null]), ...range(nextK, k).map((at) => [null, at % length]));
      [nextI, nextK] = [i + 1, k + 1];
    };
    for (const [i, k] of pairs) {
      skipTo(i, k);
      columns.push([i, k % length]);
    }
    if (whole) skipTo(this.query.length, origin + length);
    return columns;
  }

  /** The contacts of both, as pairs of the query's positions, by kind. */
  overlay() {
    const places = new Map(this.pairs.map(([i, k]) => [k, i]));
    const placed = this.template.contacts().filter((ends) => ends.every((k) => places.has(k)));
    const theirs = new Map(
      placed.map((ends) => ends.map((k) => places.get(k)).sort((a, b) => a - b)).map((ends) => [String(ends), ends]),
    );
    const layers = { shared: [], "query only": [], "template only": [], "outside the domain": [] };
    for (const ends of this.query.protein.contacts()) {
      const isInside = ends.every((i) => this.domain.positions.has(i));
      layers[theirs.delete(String(ends)) ? "shared" : isInside ? "query only" : "outside the domain"].push(ends);
    }
    layers["template only"] = [...theirs.values()];
    return layers;
  }
}
