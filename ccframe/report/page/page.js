"use strict";
// Names come from users' files, so they enter the page as text nodes only, never as markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const DOMAIN_COLOURS = ["#0072b2", "#00805e", "#b5508a", "#c05400", "#5b4fb3", "#6b6b00"];
const UNALIGNED = "#f0f1f3";
const ALIGNMENT_WIDTH = 120;
const state = { query: null, hit: null, sortBy: "rank", descending: false };

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(byId("layout").namespaceURI, tag), attributes, children);

const colourOf = (domain) => DOMAIN_COLOURS[(domain - 1) % DOMAIN_COLOURS.length];
const fixed = (digits) => (value) => value.toFixed(digits);
const short = (value) => String(Number(value.toPrecision(4)));
const evalue = (value) => (value < 0.01 ? value.toExponential(1) : String(Number(value.toPrecision(2))));

/** Round numbers from `low` to `high`, at most about `count` of them. */
function ticks(low, high, count) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => (high - low) / size <= count);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}
const positionTicks = (length, count) => ticks(0, length, count).filter((at) => at && Number.isInteger(at));

/** The runs of query positions that a hit aligns, as [first, last], counted from 1. */
function alignedRuns(hit) {
  const runs = [];
  let position = hit.qstart - 1;
  [...hit.qaln].forEach((letter, column) => {
    if (letter === "-") return;
    position += 1;
    if (hit.taln[column] === "-") return;
    if (runs.at(-1)?.[1] === position - 1) runs.at(-1)[1] = position;
    else runs.push([position, position]);
  });
  return runs;
}

function drawLayout({ query, hit }) {
  const x = (position) => 15 + (1170 * position) / query.length;
  const box = (first, last, y, height, colour) =>
    svg("rect", { x: x(first - 1), width: x(last) - x(first - 1), y, height, fill: colour });
  const parts = [box(1, query.length, 18, 4, "#d8dee4")];
  for (const domain of query.domains) {
    for (const [first, last = first] of domain.range.split(",").map((part) => part.split("-").map(Number))) {
      const name = query.domains.length > 1 ? `domain ${domain.number}` : "whole query";
      const labels = [`${name}: ${domain.fold}`, name, String(domain.number)].slice(domain.status === "convincing" ? 0 : 1);
      const label = labels.find((text) => 8 * text.length < x(last) - x(first)) ?? "";
      parts.push(box(first, last, 8, 24, colourOf(domain.number)));
      parts.push(svg("text", { x: x((first + last - 1) / 2), y: 24, class: "domain" }, label));
    }
  }
  for (const [first, last] of hit ? alignedRuns(hit) : []) {
    parts.push(fill(box(first, last, 36, 4, "#1b1f24"), {}, [svg("title", {}, `aligned to ${hit.template}`)]));
  }
  parts.push(...positionTicks(query.length, 14).map((at) => svg("text", { x: x(at - 0.5), y: 56 }, at)));
  byId("layout").replaceChildren(...parts);
}

function drawVerdicts({ query }) {
  const cards = query.domains.map(({ number, range, status, sentences: [answer, ...others] }) =>
    html(
      "div",
      { class: status, style: `border-color: ${colourOf(number)}` },
      html("p", { class: "quiet" }, `${query.domains.length > 1 ? `Domain ${number}, residues` : "Residues"} ${range}`),
      html("p", { class: "answer" }, answer),
      ...others.map((sentence) => html("p", {}, sentence)),
    ),
  );
  byId("verdicts").replaceChildren(...cards);
}

function tableColumns(query) {
  return [
    { key: "rank", title: "rank" },
    query.domains.length > 1 && { key: "domain", title: "domain" },
    { key: "template", title: "template", text: true },
    { key: "label", title: "label", text: true },
    { key: "fold_name", title: "fold", text: true },
    query.scorer !== "rc" && { key: "score", title: query.scorer, show: short },
    { key: "rc", title: "rc", show: fixed(3) },
    { key: "evalue", title: "E-value", show: evalue },
    { key: "qstart", title: "query", show: (_, hit) => `${hit.qstart}-${hit.qend}` },
    { key: "tcov", title: "tcov", show: fixed(2) },
    { key: "qtmscore", title: "TM", show: fixed(2) },
  ].filter((column) => column && query.hits.some((hit) => hit[column.key] !== null));
}

function listedHits({ query, sortBy, descending }) {
  const seen = new Set();
  const isFirstOfFold = (hit) => {
    const key = JSON.stringify([hit.domain, hit.fold, hit.fold ? null : hit.template]);
    return !seen.has(key) && seen.add(key);
  };
  const hits = byId("by-fold").checked ? query.hits.filter(isFirstOfFold) : [...query.hits];
  return hits.sort(({ [sortBy]: a }, { [sortBy]: b }) => {
    if (a === null || b === null) return (a === null) - (b === null);
    return (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b) * (descending ? -1 : 1);
  });
}

function drawTable() {
  const columns = tableColumns(state.query);
  const table = byId("hits");
  const headings = columns.map(({ key, title, text }, index) => {
    const heading = html("th", { class: text ? "text" : "" }, html("button", {}, title));
    if (key === state.sortBy) heading.setAttribute("aria-sort", state.descending ? "descending" : "ascending");
    heading.onclick = () => {
      Object.assign(state, { sortBy: key, descending: key === state.sortBy && !state.descending });
      drawTable();
      table.querySelectorAll("button")[index].focus();
    };
    return heading;
  });
  const rows = listedHits(state).map((hit) => {
    const cells = columns.map(({ key, text, show = String }) => {
      const value = hit[key] === null ? "" : show(hit[key], hit);
      return html("td", text ? { class: "text", title: value } : {}, value);
    });
    const row = html("tr", { tabindex: 0 }, ...cells);
    row.classList.toggle("weak", hit.evalue > data.convincing);
    row.classList.toggle("chosen", hit === state.hit);
    row.onfocus = () => {
      for (const other of rows) other.classList.toggle("chosen", other === row);
      showHit(hit);
    };
    row.onclick = () => row.focus();
    row.onkeydown = (event) => {
      const next = { ArrowDown: row.nextSibling, ArrowUp: row.previousSibling }[event.key];
      if (next) event.preventDefault();
      next?.focus();
    };
    return row;
  });
  table.tHead.rows[0].replaceChildren(...headings);
  table.tBodies[0].replaceChildren(...rows);
  byId("count").textContent = `${rows.length} of ${state.query.reported}; choose one to see it`;
}

function drawOverlay({ query, hit }) {
  const canvas = byId("overlay");
  const pen = canvas.getContext("2d");
  const [left, top, size] = [70, 14, canvas.width - 100];
  const cell = size / query.length;
  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.fillStyle = UNALIGNED;
  pen.fillRect(left, top, size, size);
  pen.fillStyle = "#fff";
  const runs = alignedRuns(hit).map(([first, last]) => [(first - 1) * cell, (last - first + 1) * cell]);
  for (const [x, width] of runs) for (const [y, height] of runs) pen.fillRect(left + x, top + y, width, height);

  const layers = { "query only": query.contacts, "template only": hit.layers["template only"], shared: hit.layers.shared };
  const side = Math.max(cell, 4);
  for (const [name, positions] of Object.entries(layers)) {
    pen.fillStyle = data.colours[name];
    for (let index = 0; index < positions.length; index += 2) {
      const [a, b] = [positions[index], positions[index + 1]].map((at) => (at + 0.5) * cell - side / 2);
      pen.fillRect(left + a, top + b, side, side);
      pen.fillRect(left + b, top + a, side, side);
    }
  }
  Object.assign(pen, { strokeStyle: "#d8dee4", lineWidth: 2, fillStyle: "#59636e", textBaseline: "middle", textAlign: "center" });
  pen.font = "24px system-ui, sans-serif";
  pen.strokeRect(left, top, size, size);
  for (const at of positionTicks(query.length, 8)) {
    pen.fillText(at, left + (at - 0.5) * cell, top + size + 24);
    pen.fillText(at, left / 2, top + (at - 0.5) * cell);
  }
  pen.fillText("position in the query", left + size / 2, top + size + 60);

  const count = (name) => (layers[name].length - (name === "query only" ? layers.shared.length : 0)) / 2;
  const key = (colour, text) => html("span", {}, html("i", { style: `background: ${colour}` }), text);
  const keys = Object.entries(data.colours).map(([name, colour]) => key(colour, `${name} ${count(name)}`));
  byId("legend").replaceChildren(...keys, key(UNALIGNED, "not aligned"));
}

function drawScores({ query, hit }) {
  const { counts, low, high } = query.histograms[hit.domain];
  const x = (score) => 25 + (650 * (score - low)) / (high - low);
  const width = 650 / counts.length;
  // Heights are logarithmic, or the few good scores would vanish beside the crowd.
  const parts = counts.map((count, bin) => {
    const height = (70 * Math.log1p(count)) / Math.log1p(Math.max(1, ...counts));
    const bar = { x: 25 + bin * width, y: 88 - height, width: width - 1, height, fill: "#b6bfc9" };
    return svg("rect", bar, svg("title", {}, `${count} templates`));
  });
  parts.push(...ticks(low, high, 8).map((at) => svg("text", { x: x(at), y: 104 }, short(at))));
  if (hit.score !== null) {
    parts.push(svg("rect", { id: "marker", x: x(hit.score) - 1, y: 16, width: 2, height: 74, fill: colourOf(hit.domain) }));
    parts.push(svg("text", { x: x(hit.score), y: 11 }, short(hit.score)));
  }
  byId("scores").replaceChildren(...parts);
  const total = counts.reduce((sum, count) => sum + count);
  const among = query.librarySize > total ? ` of the library's ${query.librarySize}` : "";
  const place = hit.score === null ? "no place" : `place ${hit.better + 1}`;
  byId("place").textContent = `${place} by ${query.scorer} among ${total} templates${among}; log heights`;
}

function drawAlignment({ hit }) {
  const lines = [];
  const next = { query: hit.qstart, template: hit.tstart };
  const line = (name, letters) => {
    const first = next[name];
    next[name] += letters.replaceAll("-", "").length;
    return `${name.padEnd(8)} ${String(first).padStart(4)} ${letters} ${next[name] - 1}`;
  };
  for (let start = 0; start < hit.qaln.length; start += ALIGNMENT_WIDTH) {
    const [query, template] = [hit.qaln, hit.taln].map((row) => row.slice(start, start + ALIGNMENT_WIDTH));
    const marks = [...query].map((letter, column) => {
      if (letter === "-" || template[column] === "-") return " ";
      return letter === template[column] && letter !== "X" ? "|" : ".";
    });
    lines.push(line("query", query), " ".repeat(14) + marks.join(""), line("template", template), "");
  }
  byId("alignment").textContent = lines.join("\n");
  byId("facts").textContent = [
    `${hit.npairs} pairs`,
    hit.nident > 0 && `${hit.nident} identical`,
    hit.rmsd !== null && `RMSD ${hit.rmsd.toFixed(2)} Å, TM-score ${hit.qtmscore.toFixed(3)}`,
    hit.npairs > 0 && `in the files' own numbering, query ${hit.qauthor} and template ${hit.tauthor}`,
  ].filter(Boolean).join("; ");
}

function showHit(hit) {
  state.hit = hit;
  drawLayout(state);
  if (!hit) return;
  byId("chosen").textContent = `Contacts of the query and ${hit.template}`;
  for (const draw of [drawOverlay, drawScores, drawAlignment]) draw(state);
}

function showQuery(query) {
  Object.assign(state, { query, sortBy: "rank", descending: false });
  document.title = `${query.id}: ccframe report`;
  byId("name").textContent = query.id;
  byId("method").textContent = `${query.length} residues, ${query.kind}; ${query.method}`;
  byId("notes").textContent = query.notes.join("; ");
  byId("results").hidden = !query.hits.length;
  drawVerdicts(state);
  showHit(query.hits[0]);
  drawTable();
}

byId("chooser").hidden = data.queries.length === 1;
for (const query of data.queries) byId("queries").append(html("option", {}, query.id));
byId("queries").onchange = (event) => showQuery(data.queries[event.target.selectedIndex]);
byId("by-fold").onchange = drawTable;
showQuery(data.queries[0]);
