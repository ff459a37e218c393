// Carries a sign-in's storage from one browser context to another.

const stores = () => [localStorage, sessionStorage];

/** @returns {Answer} */
function saveStorage() {
  const values = stores().flatMap((store, at) => Object.keys(store).flatMap((name) => [String(at), name, store.getItem(name)]));
  return { done: { origin: location.origin, values } };
}

/** `values` has each item's store, name and value in turn. @returns {Answer} */
function restoreStorage() {
  if (location.origin !== call.value) return { fail: `it leads to ${location.origin}` };
  for (let at = 0; at < call.values.length; at += 3) stores()[Number(call.values[at])].setItem(call.values[at + 1], call.values[at + 2]);
  return { done: true };
}
