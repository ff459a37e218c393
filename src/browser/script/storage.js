// Carries a sign-in's storage from one browser context to another.

const stores = () => [localStorage, sessionStorage];

/** @returns {Promise<Answer>} */
async function saveStorage() {
  const items = stores().map((store) => Object.keys(store).map((name) => [name, store.getItem(name)]));
  /** @type {Saved} */
  const saved = { items, databases: [] };
  /** @type {string[]} */
  const leftOut = [];
  // Firefox cannot list them before version 126.
  for (const { name = "" } of (await indexedDB.databases?.()) ?? []) saved.databases.push(await saveDatabase(name, leftOut));
  const isEmpty = !saved.databases.length && items.every((store) => !store.length);
  return { done: { origin: location.origin, storage: isEmpty ? null : saved, leftOut: [...new Set(leftOut)] } };
}

/** @returns {Promise<Answer>} */
async function restoreStorage() {
  if (location.origin !== call.value) return { fail: `it leads to ${location.origin}` };
  call.storage?.items.forEach((items, at) => items.forEach(([name, value]) => stores()[at].setItem(name ?? "", value ?? "")));
  for (const database of call.storage?.databases ?? []) await restoreDatabase(database);
  return { done: true };
}

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
const resultOf = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject({ fail: `IndexedDB said: ${request.error?.message}` });
  });

/** @param {string} name @param {string[]} leftOut Gets the stores that hold what cannot be copied. @returns {Promise<Database>} */
async function saveDatabase(name, leftOut) {
  const [database, tables] = [await resultOf(indexedDB.open(name)), /** @type {Database["tables"]} */ ([])];
  for (const table of database.objectStoreNames) {
    const store = database.transaction(table).objectStore(table);
    const indexes = [...store.indexNames].map((each) => store.index(each));
    const shape = {
      name: table,
      options: { keyPath: store.keyPath, autoIncrement: store.autoIncrement },
      indexes: indexes.map(({ name, keyPath, unique, multiEntry }) => ({ name, keyPath, unique, multiEntry })),
    };
    const [keys, values] = await Promise.all([resultOf(store.getAllKeys()), resultOf(store.getAll())]);
    const records = keys.flatMap((key, at) => {
      try {
        return [serialize(pack([key, values[at]]))];
      } catch {
        return leftOut.push(`${name}/${table}`), [];
      }
    });
    tables.push({ ...shape, records });
  }
  database.close();
  return { name, version: database.version, tables };
}

/** @param {Database} saved */
async function restoreDatabase({ name, version, tables }) {
  const opening = indexedDB.open(name, version);
  opening.onupgradeneeded = () => {
    for (const table of tables.filter((table) => !opening.result.objectStoreNames.contains(table.name))) {
      const store = opening.result.createObjectStore(table.name, table.options);
      table.indexes.forEach((index) => store.createIndex(index.name, index.keyPath, index));
    }
  };
  const database = await resultOf(opening);
  for (const table of tables) {
    const writing = database.transaction(table.name, "readwrite");
    const store = writing.objectStore(table.name);
    for (const [key, value] of table.records.map((record) => unpack(JSON.parse(record)))) store.put(value, store.keyPath === null ? key : undefined);
    await new Promise((resolve, reject) => {
      writing.oncomplete = resolve;
      writing.onabort = () => reject({ fail: `IndexedDB said: ${writing.error?.message}` });
    });
  }
  database.close();
}

/** A stored value as JSON can hold it. Any other kind, such as a `CryptoKey` or a file, throws.
 * @param {any} stored @returns {Packed} */
function pack(stored) {
  // Firefox lets us read bytes only through `wrappedJSObject`.
  const value = stored?.wrappedJSObject ?? stored;
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  if (/^(Undefined|Null|Boolean|String|Number|BigInt)$/.test(kind)) return [kind, String(value)];
  if (kind === "Date") return [kind, String(value.getTime())];
  if (kind === "Object") return [kind, pack(Object.entries(value))];
  if (kind === "Array") return [kind, [...value].map(pack)];
  if (kind === "Map" || kind === "Set" || /^\w+Array$/.test(kind)) return [kind, pack([...value])];
  if (kind === "ArrayBuffer") return [kind, pack(new Uint8Array(value))];
  throw new TypeError(kind);
}

/** @param {Packed} packed @returns {any} */
function unpack([kind, content]) {
  if (kind === "Undefined" || kind === "Null") return kind === "Null" ? null : undefined;
  if (kind === "Boolean") return content === "true";
  if (kind === "Date") return new Date(Number(content));
  if (typeof content === "string") return Reflect.get(globalThis, kind)(content);
  if (kind === "Array") return content.map(unpack);
  if (kind === "Object") return Object.fromEntries(unpack(content));
  return kind === "ArrayBuffer" ? unpack(content).buffer : new (Reflect.get(globalThis, kind))(unpack(content));
}
