// Finds the elements that a target names.

/** The open shadow roots at and below `node`. @param {ParentNode} node @returns {ShadowRoot[]} */
const shadowsIn = (node) =>
  [node, ...node.querySelectorAll("*")].flatMap((host) =>
    host instanceof Element && host.shadowRoot ? [host.shadowRoot, ...shadowsIn(host.shadowRoot)] : [],
  );

/** Splits a selector at `separator`, but not inside quotes or brackets. @param {string} css @param {string} separator */
function split(css, separator) {
  const parts = [""];
  let depth = 0;
  for (const [token] of css.matchAll(/\\[\da-f]{1,6} ?|\\.|"(?:\\.|[^"])*"|'(?:\\.|[^'])*'|\s*[>+~]\s*|[^]/gi)) {
    depth += Number(/^[[(]$/.test(token)) - Number(/^[\])]$/.test(token));
    if (!depth && token.replace(/^\s$/, " ") === separator) parts.push("");
    else parts[parts.length - 1] += token;
  }
  return parts.filter((part) => part.trim());
}

/** As `querySelectorAll`, but `a b` also finds a `b` in a shadow root below an `a`.
 * @param {string} css @param {ParentNode[]} roots @returns {Element[]} */
function query(css, roots = [document, ...shadowsIn(document)]) {
  const found = roots.flatMap((root) => [...root.querySelectorAll(css)]);
  for (const parts of roots.length > 1 ? split(css, ",").map((one) => split(one, " ")) : []) {
    for (let at = 1; at < parts.length; at++) {
      const outer = roots.flatMap((root) => [...root.querySelectorAll(parts.slice(0, at).join(" "))]);
      found.push(...query(parts.slice(at).join(" "), [...new Set(outer.flatMap(shadowsIn))]));
    }
  }
  return [...new Set(found)];
}

/** @param {Target} target @returns {Element[]} */
function find(target) {
  const { css, xpath, submitter, field } = target;
  if (target.nthFrame !== undefined) return query("iframe").slice(target.nthFrame, target.nthFrame + 1);
  if (!css && !xpath && !submitter && !field) return findByWords(target);
  if (field) return findField(field.form, field.key, field.value);
  if (submitter) {
    /** @param {Element} control */
    const submits = (control) => /^(submit|image)$/.test(/** @type {HTMLInputElement} */ (control).type);
    return find(submitter).map((found) => [...(controlsOf(found) ?? [])].filter(submits).find(isVisible) ?? found);
  }
  try {
    if (css) return query(css);
    const found = document.evaluate(xpath ?? "", document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
    const nodes = [...Array(found.snapshotLength)].map((_, at) => found.snapshotItem(at));
    return nodes.flatMap((node) => (node instanceof Element ? node : (node?.parentElement ?? [])));
  } catch {
    throw { fail: `it is not a valid ${css ? "CSS selector" : "XPath"}` };
  }
}

/** A field called "elements" would hide the form's own property. @param {Element} form */
const controlsOf = (form) =>
  form instanceof HTMLFormElement ? Reflect.get(HTMLFormElement.prototype, "elements", form) : undefined;

/** By name, label, position, then as CSS. @param {Target} near @param {string} name @param {string} value */
function findField(near, name, value) {
  const anchor = /** @type {HTMLInputElement | undefined} */ (find(near)[0]);
  const form = anchor && (anchor.closest("form") ?? anchor.form);
  const controls = [...(form ? (controlsOf(form) ?? []) : query("input, select, textarea"))];
  const fields = /** @type {HTMLInputElement[]} */ (controls).filter(
    (field) => is(field, "input, select, textarea") && !/^(hidden|submit|button|reset|image)$/.test(field.type),
  );
  /** @param {HTMLInputElement} field */
  const labels = (field) => [...labelsFor(field).map((label) => textOf(label, true)), field.ariaLabel];
  const ways = [
    () => fields.filter((field) => field.name === name),
    () => fields.filter((field) => labels(field).some((label) => collapse(label) === collapse(name))),
    () => fields.filter((field) => labels(field).some((label) => collapse(label).replace(/[\s*:]+$/, "") === collapse(name))),
    () => fields.filter((_, at) => name === `field-${at}`),
    () => (CSS.supports(`selector(${name})`) ? /** @type {HTMLInputElement[]} */ (query(name)) : []),
  ];
  let found = fields.slice(0, 0);
  for (const way of ways) if (!found.length) found = way();
  if (found.length < 2 || !found.every(isToggle)) return found;
  return found.filter((field) => field.value === value || labels(field).includes(collapse(value)));
}

/** The only element that a target names. @param {Target} target */
function theOne(target) {
  const [found, ...others] = find(target);
  if (!found) throw { wait: "no element matches it" };
  if (others.length) throw { fail: `it matches ${others.length + 1} elements, and an action needs exactly one` };
  return found;
}
