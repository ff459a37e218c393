// What the other browsers' protocols do for us. In WebKit our scripts share their names with the page.

// A component of the page's own may be called Text or Element.
const Text = document.createTextNode("").constructor;
const Element = Object.getPrototypeOf(HTMLElement);

/** An answer and the record as one text, which no `toJSON` of the page can change.
 * @param {string} answer @param {Entry[]} before */
const withRecord = (answer, before) => `${answer}\x01${[...before, ...takeRecord()].map((entry) => entry.join("\0")).join("\x01")}`;

/**
 * WebDriver has no events, so the page keeps its own record. This starts one if need be, and
 * hands over what is in it.
 * @typedef {[level: string, text: string] | [method: string, url: string, status: number]} Entry
 * @param {boolean} [dismisses] Whether the next dialog is to be dismissed.
 * @returns {Entry[]}
 */
function takeRecord(dismisses) {
  const holder = /** @type {Record<symbol, Entry[] & {dismisses?: boolean}>} */ (/** @type {unknown} */ (window));
  const key = Symbol.for("nvst.record");
  if (holder[key]) {
    // The driver has not heard yet of a dialog that is still in the record.
    if (dismisses !== undefined) holder[key].dismisses = dismisses && !holder[key].some(([kind]) => kind === "dialog");
    return holder[key].splice(0);
  }

  /** @type {Entry[]} */
  const record = (holder[key] = []);
  /** @param {Entry} entry */
  const note = (...entry) => void (record.length < 1000 && record.push(entry));
  /** @param {string} method @param {string | URL} url @param {number} status */
  const request = (method, url, status) => note(method.toUpperCase(), new URL(url, location.href).href, status);

  for (const level of /** @type {const} */ (["log", "info", "warn", "error"])) {
    const original = console[level];
    console[level] = (...words) => {
      note(level, words.map(String).join(" "));
      original.apply(console, words);
    };
  }
  // The driver never returns from a click that opens a real dialog.
  holder[key].dismisses = dismisses;
  /** @param {unknown} text */
  const isAccepted = (text) => {
    const { dismisses } = holder[key];
    holder[key].dismisses = false;
    note("dialog", String(text));
    return !dismisses;
  };
  window.alert = (text) => void isAccepted(text);
  window.confirm = isAccepted;
  window.prompt = (text, preset) => (isAccepted(text) ? (preset ?? "") : null);
  addEventListener("error", (event) => note("uncaught", `Uncaught ${event.message}`));
  addEventListener("unhandledrejection", (event) => note("uncaught", `Uncaught (in promise) ${event.reason}`));

  const { fetch } = window;
  window.fetch = (input, init) => {
    const [method, url] = input instanceof Request ? [input.method, input.url] : ["GET", input];
    const response = fetch(input, init);
    /** @param {number} status */
    const done = (status) => request(init?.method ?? method, url, status);
    return response.then(
      (result) => (done(result.status || 200), result),
      (error) => (done(0), Promise.reject(error)),
    );
  };
  const { open } = XMLHttpRequest.prototype;
  /** @param {string} method @param {string | URL} url */
  XMLHttpRequest.prototype.open = function (method, url) {
    this.addEventListener("loadend", () => request(method, url, this.status), { once: true });
    Reflect.apply(open, this, arguments);
  };
  return [];
}
