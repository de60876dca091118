// The address holds all that the reader chose, and the page is drawn from it alone. So reload and Back just work.

const ADDRESS_NAMES = ["query", "hit", "domain", "fold", "evalue", "best", "sort", "search", "verdict", "rows"];

const address = {
  values: (hash = location.hash) => Object.fromEntries([...new URLSearchParams(hash.slice(1))].filter(([name]) => name !== "all")),
  get: (name, hash) => address.values(hash)[name] ?? "",

  /** The address that holds just these values. It is never a bare #, which would scroll to the top. */
  of: (values) => `#${String(new URLSearchParams(Object.entries(values).filter(([, value]) => value))) || "all"}`,

  /** The present address, with some values changed, or removed if empty. */
  with: (changes) => address.of({ ...address.values(), ...changes }),
};

/** Gives each item a `key` for the address: its name, numbered where that repeats. */
function giveKeys(items, nameOf) {
  const taken = new Set();
  for (const item of items) {
    item.key = nameOf(item);
    for (let copy = 2; taken.has(item.key); copy += 1) item.key = `${nameOf(item)} (${copy})`;
    taken.add(item.key);
  }
}
