// Finds elements as people name them: by role, label, text, placeholder or test id.

/** @param {Target} target @returns {Element[]} */
function findByWords({ role, label, text, placeholder, testId }) {
  if (role) return findByRole(role.role, role.name);
  if (testId) return query("[data-testid]").filter((element) => element.getAttribute("data-testid") === testId);
  const written = label ?? text ?? placeholder ?? "";
  const quoted = written.match(/^(["'])(.*)\1$/s)?.[2];
  const wanted = collapse(quoted ?? written);
  /** @param {string} shown */
  const isExact = (shown) => shown === wanted || (Boolean(label) && shown.replace(/[\s*:]+$/, "") === wanted);
  /** @param {string} shown */
  const holds = (shown) => shown.toLowerCase().includes(wanted.toLowerCase());
  /** @param {(shown: string) => boolean} fits */
  const search = (fits) => {
    if (text) return document.body ? innermost(document.body, holds, fits) : [];
    if (label) return query(LABELLED).filter((element) => labelsOf(element).some(fits));
    return query("[placeholder]").filter((element) => fits(collapse(element.getAttribute("placeholder"))));
  };
  // An action needs one element, so there an exact match wins over the others.
  const exact = quoted !== undefined || call.op !== "assert" ? search(isExact) : [];
  return exact.length || quoted !== undefined ? exact : search(holds);
}

const LABELLED = "input, select, textarea, button, meter, output, progress, [aria-label], [aria-labelledby]";

/** @param {Element} element @returns {string[]} */
function labelsOf(element) {
  const root = /** @type {Document} */ (element.getRootNode());
  const named = (element.getAttribute("aria-labelledby") ?? "").split(/\s+/).flatMap((id) => root.getElementById(id) ?? []);
  const labels = labelsFor(element).map((label) => textOf(label, true, " "));
  return [...labels, named.map((part) => textOf(part)).join(" "), collapse(element.getAttribute("aria-label"))].filter(Boolean);
}

/** The smallest elements whose text fits. Only those whose text `holds` the words can contain one.
 * @param {Element} element @param {(shown: string) => boolean} holds @param {(shown: string) => boolean} fits
 * @returns {Element[]} */
function innermost(element, holds, fits) {
  const BUTTON = "input:is([type=submit], [type=button], [type=reset])";
  if (is(element, "script, style, noscript")) return [];
  const shown = is(element, BUTTON) ? collapse(element.getAttribute("value")) : textOf(element, false, " ");
  if (!holds(shown) && !element.querySelector(BUTTON)) return [];
  const inner = contentOf(element).flatMap((child) => (child instanceof Element ? innermost(child, holds, fits) : []));
  return inner.length || !fits(shown) || element instanceof HTMLSlotElement ? inner : [element];
}

/** The elements that assistive technology is told of. @param {Element[]} elements */
function exposed(elements) {
  const modals = query("dialog:modal");
  return elements.filter(
    (element) =>
      !element.closest("[aria-hidden=true], [inert]") &&
      (!modals.length || modals.some((modal) => isWithin(element, modal))) &&
      [element, (is(element, "option") && element.closest("select")) || element].some(
        (shown) => isVisible(shown) || shown.checkVisibility({ visibilityProperty: true }),
      ),
  );
}

/** Case does not count, since only some browsers apply `text-transform` to a name.
 * @param {string} one @param {string} other */
const isSameName = (one, other) => collapse(one).toLowerCase() === collapse(other).toLowerCase();

/** Roles and names are the browser's. Chromium tells the page, and the others tell their driver.
 * @param {string} role @param {string | null} name */
function findByRole(role, name) {
  /** @param {Element} element */
  const isNamed = (element) => name === null || isSameName(Reflect.get(element, "computedName"), name);
  /** @param {Element} element */
  const hasRole = (element) => String(Reflect.get(element, "computedRole")).replace(/^img$/, "image") === role;
  const told =
    "computedRole" in Element.prototype
      ? mayHaveRole().filter((element) => hasRole(element) && isNamed(element))
      : memory.withRole && exposed(memory.withRole.filter((element) => element.isConnected));
  if (!told) throw { wait: "the page is still loading" };
  return [...new Set([...told, ...findDisputed(role, name)])];
}

const mayHaveRole = () => exposed(query("[role], [contenteditable], body :not(div, span, script, style, br, svg *)"));

/** Plain HTML that some browser gives no role or no name, so that it would seem absent there.
 * @type {Record<string, string | undefined>} */
const DISPUTED = {
  button: "input[type=file]",
  cell: "td:not(table[role] *)",
  combobox: "select:not([multiple], [size])",
  option: "select option",
  row: "tr:not(table:is([role=none], [role=presentation]) *)",
  spinbutton: "input[type=number]",
  textbox: "input[type=password]",
};

/** @param {string} role @param {string | null} name */
function findDisputed(role, name) {
  /** @param {Element} element */
  const namesOf = (element) => {
    const own = is(element, "td, tr") ? "innerText" : is(element, "option") ? "label" : "placeholder";
    return labelsOf(element).length ? labelsOf(element) : [Reflect.get(element, own)];
  };
  const all = DISPUTED[role] ? query(`${DISPUTED[role]}:not([role])`) : [];
  return exposed(all.filter((element) => name === null || namesOf(element).some((own) => isSameName(own, name))));
}
