// Making elements and wording numbers. Names come from users' files, so they enter as text, never as markup.

const byId = (id) => document.getElementById(id);

/** An element. Attributes and children that are false, null or undefined are left out. */
function html(tag, attributes, ...children) {
  const given = (value) => (value ?? false) !== false;
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (given(value)) node.setAttribute(name, value);
  node.append(...children.filter(given));
  return node;
}

const put = (id, ...children) => byId(id).replaceChildren(...children.filter(Boolean));
const show = (id, shown) => (byId(id).hidden = !shown);
const swatch = (colour, text) => html("span", {}, html("i", { style: `background: ${colour}` }), text);
const definitions = (pairs) => pairs.flatMap(([term, text]) => [html("dt", {}, term), html("dd", {}, text)]);

/** Text that wraps between its E-values and the segments of its ranges, but within none. */
function unbroken(text) {
  const pieces = text.split(/(\bE [=>] [\d.e+-]+|\b(?:\w{1,4}:)?-?\d+[A-Z]?--?\d+[A-Z]?,?)/);
  return pieces.flatMap((piece, index) => (index % 2 ? [html("span", { class: "unbroken" }, piece), piece.endsWith(",") && html("wbr", {})] : piece));
}

/** `choices` are [value, text]. The select shows what the address says. */
function fillSelect(id, choices) {
  const chosen = address.get(byId(id).name);
  if (!choices.some(([value]) => String(value) === chosen)) choices = [...choices, [chosen, chosen]];
  put(id, ...choices.map(([value, text]) => html("option", { value }, text)));
  byId(id).value = chosen;
}

const range = (start, stop) => Array.from({ length: Math.max(stop - start, 0) }, (_, index) => start + index);
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const fixed = (digits) => (value) => value.toFixed(digits);
const rounded = (value, digits = 3) => String(Number(value.toPrecision(digits)));
const evalueText = (value) => (value < 0.001 ? value.toExponential(1) : rounded(value, 2));
const scoreText = (value) => (Math.abs(value) < 999.5 ? value.toPrecision(3) : rounded(value));
const probText = (value) => (value > 0.99 ? ">0.99" : value < 0.01 ? "<0.01" : value.toFixed(2));
const inNaturalOrder = new Intl.Collator("en", { numeric: true }).compare;

/** Round numbers from `low` to `high`, at most about `count` of them. */
function ticks(low, high, count) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => (high - low) / size <= count);
  return range(Math.ceil(low / step), Math.floor(high / step) + 1).map((index) => index * step);
}

/** Runs of consecutive positions, as [first, last]. */
function runsOf(positions) {
  const runs = [];
  for (const position of positions) {
    if (runs.at(-1)?.[1] === position - 1) runs.at(-1)[1] = position;
    else runs.push([position, position]);
  }
  return runs;
}
