// A table that sorts by the address, explains its columns, and is one stop for the Tab key.
// A column has `key`, `title`, `meaning`, `value(row)` to sort by, and optionally `show(value, row)` and `style`.
// One that `spans` has a single cell for a group of rows.

const filledColumns = (columns, rows) => columns.filter((column) => column && rows.some((row) => (column.value(row) ?? null) !== null));

/** Sorted as the address says, with missing values last. */
function sortedRows(rows, columns, sort = address.get("sort")) {
  const column = columns.find(({ key }) => key === sort.replace(/^-/, ""));
  if (!column) return rows;
  return [...rows].sort((first, second) => {
    const [a, b] = [column.value(first) ?? null, column.value(second) ?? null];
    if (a === null || b === null) return (a === null) - (b === null);
    return (typeof a === "string" ? inNaturalOrder(a, b) : a - b) * (sort.startsWith("-") ? -1 : 1);
  });
}

/** The link that a row stands for, which one of its cells must hold. */
const rowLink = (id, href, text) => html("a", { id, href, tabindex: -1 }, text);

/** `groups` are {heading, rows}. The arrow keys move the focus, and call `onArrow` with the link that gets it. */
function drawTable(id, columns, groups, { chosen, onArrow }) {
  const sort = address.get("sort");
  const headings = columns.map(({ key, title, meaning, style }) => {
    const order = { [key]: "ascending", [`-${key}`]: "descending" }[sort];
    const href = address.with({ sort: sort === key ? `-${key}` : key });
    const link = html("a", { id: `${id}-by-${key}`, href }, title);
    return html("th", { class: style, title: meaning, scope: "col", "aria-sort": order }, link);
  });
  const rowOf = (row, index, rows) => {
    const cells = columns.filter(({ spans }) => !spans || !index).map(({ value, show = String, style, spans }) => {
      const shown = (value(row) ?? null) === null ? [] : [show(value(row), row)].flat();
      const cell = html("td", { class: style, rowspan: spans && rows.length }, ...shown);
      if (style?.includes("long")) cell.title = cell.textContent;
      return cell;
    });
    return html("tr", { class: row === chosen ? "row chosen" : "row", "aria-current": row === chosen }, ...cells);
  };
  const bodies = groups.map(({ heading, rows }) => {
    const above = heading && html("tr", {}, html("th", { colspan: columns.length, scope: "rowgroup" }, ...heading));
    return html("tbody", {}, above, ...rows.map(rowOf));
  });
  put(id, html("thead", {}, html("tr", {}, ...headings)), ...bodies);
  put(`${id}-terms`, ...definitions(columns.map(({ title, meaning }) => [title, meaning])));

  const links = [...byId(id).querySelectorAll(".row a")];
  (byId(id).querySelector(".chosen a") ?? links[0])?.setAttribute("tabindex", 0);
  byId(id).onclick = ({ target }) => {
    const row = target.closest(".row");
    const link = row && (row.querySelector("a") ?? row.parentNode.querySelector("a"));
    if (link && link !== target && getSelection().isCollapsed) {
      link.focus({ preventScroll: true });
      link.click();
    }
  };
  byId(id).onkeydown = (event) => {
    const at = links.indexOf(event.target);
    const next = at >= 0 && links[{ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: links.length - 1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus({ preventScroll: true });
    next.closest("td").scrollIntoView({ block: "nearest" });
    onArrow?.(next);
  };
}
