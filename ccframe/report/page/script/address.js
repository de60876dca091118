// The address holds all that the reader chose, and the page is drawn from it alone. So reload and Back just work.

const address = {
  get: (name) => new URLSearchParams(location.hash.slice(1)).get(name) ?? "",

  /** The address that holds just these values. */
  of: (values) => `#${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`,

  /** The present address, with some values changed, or removed if empty. */
  with: (changes) => address.of({ ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))), ...changes }),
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
