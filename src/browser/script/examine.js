// Decides whether an assertion holds.

const FLAGS = /^(checked|selected|disabled|readonly|required|hidden|open|multiple|inert)$/;

/** An address as it reads, whichever of its letters are encoded. @param {string} address */
const decoded = (address) =>
  address.replace(/(%[89a-f][\da-f])+|%2[027]|%3[ce]|%5[bd]|%7[b-d]/gi, (escapes) => {
    const bytes = escapes.split("%").slice(1).map((digits) => parseInt(digits, 16));
    return new TextDecoder().decode(new Uint8Array(bytes));
  }).normalize();

/** @param {string} written */
function patternOf(written) {
  // A line break stays as it is, since it may be in a class such as "anything but a line break".
  const source = plain(written.replace(/^\(\?i\)/, "")).replace(/[^\S\0-\x7f]/g, " ");
  // Without the flag u, `\p{L}` would look for the letters "p{L}".
  const flags = (written.startsWith("(?i)") ? "i" : "") + (/\\[pPu]\{/.test(source) ? "u" : "");
  try {
    return new RegExp(source, flags);
  } catch {
    throw { fail: "it is not a valid regular expression" };
  }
}

/** @returns {Answer} */
function assertClaim() {
  const [holds, actual] = call.claim.target ? examineElements(call.claim) : examinePage(call.claim);
  return holds === !call.not ? { done: true } : { wait: actual };
}

/** @param {Claim} claim @returns {[holds: boolean | undefined, actual: string]} */
function examinePage(claim) {
  if (claim.is === "status") {
    const [response] = /** @type {PerformanceResourceTiming[]} */ (performance.getEntriesByType("navigation"));
    const status = (document.documentURI.startsWith("http") && response?.responseStatus) || call.status;
    return status ? [status === claim.status, String(status)] : [undefined, "(no status)"];
  }
  if (claim.is === "addressPart") return [decoded(location.href).includes(decoded(claim.text)), location.href];
  const url = new URL(claim.url, location.href);
  /** @param {URL | Location} place */
  const page = (place) => place.origin + decoded(place.pathname).replace(/\/$/, "");
  /** @param {URL | Location} place */
  const rest = (place) => [decoded(place.search.replace(/\+/g, " ")), decoded(place.hash)];
  const hasRest = rest(url).every((part, at) => !part || part === rest(location)[at]);
  return [page(url) === page(location) && hasRest, location.href];
}

/** Where matches disagree, or there is none to read, a claim neither holds nor is refuted.
 * @param {Claim} claim @returns {[holds: boolean | undefined, actual: string]} */
function examineElements(claim) {
  const found = find(claim.target);
  if (claim.is === "count") return [found.length === claim.count, String(found.length)];
  // Ticking may well remove the element, as in a list of things to do.
  if (claim.is === "checked") return [found.every((element) => isChecked(element) === claim.checked), "the click did not change it"];
  const none = "(no element matches)";
  if (claim.is === "visibility") return [found.some(isVisible) === claim.visible, found.length ? String(found.some(isVisible)) : none];
  if (!found.length) return [undefined, none];

  /** What a field holds now is its property, not its attribute. @param {Element} element */
  function attribute(element) {
    const isFlag = /^(true|false)$/.test(claim.value) && FLAGS.test(claim.name);
    if (isFlag && /^(checked|selected)$/.test(claim.name) && claim.name in element) return String(Reflect.get(element, claim.name));
    if (isFlag) return String(element.hasAttribute(claim.name));
    const isField = claim.name === "value" && is(element, "input, textarea, select");
    return isField ? /** @type {HTMLInputElement} */ (element).value : element.getAttribute(claim.name);
  }
  /** @param {string} text */
  function fits(text) {
    if (claim.is === "text") return text === collapse(claim.text);
    if (claim.is === "textPart") return text.includes(collapse(claim.text));
    return patternOf(claim.text).test(text);
  }
  const isText = claim.is !== "attribute";
  const values = found.map((element) => (isText ? textOf(element) : attribute(element)));
  // A line break reads as a space, though the text has none.
  const verdicts = values.map((value, at) =>
    isText ? fits(value ?? "") || fits(textOf(found[at], false, " ")) : (value ?? "") === claim.value,
  );
  const wrong = verdicts.indexOf(Boolean(call.not));
  const which = found.length > 1 ? ` (in match ${wrong + 1} of ${found.length})` : "";
  return [wrong < 0 ? !call.not : undefined, (values[wrong] ?? "(no such attribute)").slice(0, 2000) + which];
}
