// One query or template, from what packing.py made of it. Positions count from 0.

const RESIDUE_NAMES = Object.fromEntries(
  "A:Ala C:Cys D:Asp E:Glu F:Phe G:Gly H:His I:Ile K:Lys L:Leu M:Met N:Asn O:Pyl P:Pro Q:Gln R:Arg S:Ser T:Thr U:Sec V:Val W:Trp Y:Tyr B:Asx Z:Glx"
    .split(" ")
    .map((entry) => entry.split(":")),
);

function runningSum(steps) {
  let sum = 0;
  return Array.from(steps, (step) => (sum += step));
}

class Protein {
  constructor(packed) {
    this.id = packed.id;
    this.sequence = packed.sequence;
    this.length = packed.sequence.length;
    this.numbers = runningSum(packed.numbers);
    this.insertions = packed.insertions;
    this.chains = packed.chains.flatMap(([name, count]) => Array(count).fill(name));
    this.namesChains = packed.namesChains;
    this.isComplex = packed.isComplex; // then only the contacts between its chains are drawn
    const spans = runningSum(packed.spans);
    this.listedContacts = runningSum(packed.firsts).map((i, index) => [i, i + spans[index]]);
    this.ca = this.cb = null; // else [x, y, z] by position, or null for a residue without coordinates
    if (packed.ca) this.readCoordinates(packed);
  }

  readCoordinates(packed) {
    const inAngstroms = (point) => point.map((value) => run.geometry.unit * value);
    [this.ca, this.cb] = [Array(this.length).fill(null), Array(this.length).fill(null)];
    let ca = [0, 0, 0];
    runningSum(packed.placed).forEach((position, row) => {
      ca = ca.map((value, axis) => value + packed.ca[3 * row + axis]);
      this.ca[position] = inAngstroms(ca);
      this.cb[position] = inAngstroms(ca.map((value, axis) => value + packed.cb[3 * row + axis]));
    });
  }

  /** The pairs [i, j] to draw: those that are near or listed, but not both. See `pack_protein`. */
  contacts() {
    const { unit, reach, separation } = run.geometry;
    const most = unit ** 2 * (reach ** 2 + 0.5);
    const keys = new Set(this.listedContacts.map(([i, j]) => i * this.length + j));
    this.cb?.forEach((a, i) => {
      for (let j = i + separation; a && j < this.length; j += 1) {
        const b = this.cb[j];
        const isNear = b && (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2 < most;
        if (isNear && !(this.isComplex && this.chains[i] === this.chains[j]) && !keys.delete(i * this.length + j)) keys.add(i * this.length + j);
      }
    });
    return [...keys].sort((a, b) => a - b).map((key) => [Math.floor(key / this.length), key % this.length]);
  }

  /** The file's own number, as in 60A. */
  number(position) {
    return `${this.numbers[position]}${this.insertions[position] ?? ""}`;
  }

  chainPrefix(position, namesChains = this.namesChains) {
    return namesChains && this.chains[position] ? `${this.chains[position]}:` : "";
  }

  /** As in Leu45. */
  residue(position) {
    return `${this.chainPrefix(position)}${RESIDUE_NAMES[this.sequence[position]] ?? "residue "}${this.number(position)}`;
  }

  /** As --range takes it. The command's qauthor and tauthor name even a file's only chain. */
  rangeText(first, last, namesChains) {
    const follows = (at) => this.chains[at] === this.chains[at - 1] && [0, 1].includes(this.numbers[at] - this.numbers[at - 1]);
    const starts = range(first, last + 1).filter((at) => at === first || !follows(at));
    const ends = [...starts.slice(1).map((at) => at - 1), last];
    return starts.map((at, index) => `${this.chainPrefix(at, namesChains)}${this.number(at)}-${this.number(ends[index])}`).join(",");
  }

  /** About `count` positions from `first` to `last`, whose own numbers are round. */
  tickPositions(first, last, count) {
    const step = Math.max(1, ticks(0, last - first + 1, count)[1]);
    const positions = [];
    for (const at of range(first, last + 1)) {
      const isRound = this.numbers[at] % step === 0;
      if (isRound && at - (positions.at(-1) ?? -Infinity) >= 0.7 * step) positions.push(at);
    }
    return positions;
  }
}
