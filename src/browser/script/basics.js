// What every call needs.

const holder = /** @type {Record<symbol, Memory>} */ (/** @type {unknown} */ (window));
const key = Symbol.for("nvst");
if (!holder[key]) addEventListener("beforeunload", () => void (memory.leaving = true));
const memory = (holder[key] ??= {});

/** A page with a fake clock stops `setTimeout`, but no such clock replaces `AbortSignal.timeout`.
 * @param {number} ms */
const sleep = (ms) =>
  new Promise((wake) => {
    setTimeout(wake, ms);
    AbortSignal.timeout(ms + 20).addEventListener("abort", wake);
  });
// A hidden page, or one with a fake clock, may never get a frame. Any other is only slow, and
// what moves on it would seem to stand still if we did not wait.
const expectsFrames = () => !document.hidden && String(requestAnimationFrame).includes("[native code]");
const frame = () => Promise.race([new Promise(requestAnimationFrame), sleep(expectsFrames() ? 3000 : 250)]);

/** One spelling for what looks the same: joined accents, and nothing unseen. @param {string} text */
const plain = (text) => text.replace(/[\u00ad\u200b\u2060]/g, "").normalize();

/** Text as it reads, with single spaces. @param {string | null} text */
const collapse = (text) => plain(text ?? "").replace(/\s+/g, " ").trim();

/** JSON that no `toJSON` or `JSON` of the page's own can change. @param {unknown} value @returns {string} */
function serialize(value) {
  /** @param {string} letter */
  const escaped = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
  if (typeof value === "string") return `"${value.replace(/["\\\0-\x1f]/g, escaped)}"`;
  if (Array.isArray(value)) return `[${value.map(serialize).join()}]`;
  if (!value || typeof value !== "object") return String(value ?? null);
  return `{${Object.keys(value).map((name) => `${serialize(name)}:${serialize(Reflect.get(value, name))}`).join()}}`;
}

/** Tries an operation until it has an answer, or the call's patience has run out.
 * @param {() => Answer | Promise<Answer>} operation @returns {Promise<string>} */
async function answerWith(operation) {
  /** @returns {Promise<Answer>} */
  async function once() {
    if (call.op === "verdict") return operation();
    if (memory.leaving && !call.stays) return { wait: "the page is navigating" };
    memory.leaving = false;
    if (/^(chrome-error:|about:(neterror|certerror|tabcrashed))/.test(document.documentURI)) {
      // A browser shows its own page for an error status with no body.
      const isAboutStatus = (call.status ?? 0) >= 400 && (call.op === "load" || call.claim?.is === "status");
      if (!isAboutStatus) return { wait: "(the page failed to load)" };
    }
    // WebKit leaves a frame that the server refuses empty, and with no origin.
    const isBlank = (location.href === "about:blank" || window.origin === "null") && !document.body?.firstChild;
    // On half a page, anything would seem to be absent.
    if (document.readyState === "loading" || (isBlank && call.leavesBlank)) return { wait: "the page is still loading" };
    return operation();
  }

  let isLate = !call.patience;
  if (call.patience) AbortSignal.timeout(call.patience).addEventListener("abort", () => (isLate = true));
  for (let pause = 2; ; pause = Math.min(pause * 2, 20)) {
    /** @type {Answer} */
    const answer = await once().catch((thrown) => (thrown instanceof Error ? { wait: String(thrown) } : thrown));
    if (!("wait" in answer) || isLate) return serialize(answer);
    await sleep(pause);
  }
}

/** @returns {Answer} */
const load = () => (document.readyState === "complete" ? { done: true } : { wait: "it is still loading" });

/** Whether the input arrived. The pause lets a navigation that it caused begin. */
async function verdict() {
  const arrived = memory.verdict?.() ?? true;
  memory.verdict = undefined;
  await sleep(0);
  return { done: arrived };
}
