// Reads what an element shows, and what state it is in.

/** A form's field called "matches" or "labels" hides the property of that name.
 * @param {Element} element @param {string} css */
const is = (element, css) => Element.prototype.matches.call(element, css);
/** @param {Element} element @returns {HTMLLabelElement[]} */
const labelsFor = (element) => (element instanceof HTMLFormElement ? [] : [...(Reflect.get(element, "labels") ?? [])]);

/** What is drawn inside an element: its shadow root's nodes, or those that a slot is given.
 * @param {Element} element @returns {Node[]} */
const contentOf = (element) =>
  element instanceof HTMLSlotElement && element.assignedNodes().length ? element.assignedNodes() : [...(element.shadowRoot ?? element).childNodes];

/** @param {Node | null} inner @param {Node} outer @returns {boolean} */
function isWithin(inner, outer) {
  if (!inner || inner === outer) return inner === outer;
  const slot = inner instanceof Element ? inner.assignedSlot : null;
  return isWithin(slot ?? (inner instanceof ShadowRoot ? inner.host : inner.parentNode), outer);
}

/** @param {Element} element */
const isToggle = (element) => is(element, "input[type=checkbox], input[type=radio]");

/** @param {Element} element @returns {boolean} */
function isVisible(element) {
  const style = getComputedStyle(element);
  if (style.display === "contents") {
    const showsText = style.visibility === "visible" && boxesOf(element).length > 0;
    return contentOf(element).some((node) => (node instanceof Element ? isVisible(node) : showsText && node instanceof Text && node.data.trim()));
  }
  const { width, height } = element.getBoundingClientRect();
  return width > 0 && height > 0 && style.visibility === "visible" && element.checkVisibility?.() !== false;
}

/** @param {Element} element */
const isDisabled = (element) =>
  Boolean(element.closest(":is(button, input, select, textarea):disabled, [aria-disabled=true]"));

/** @param {Node} node @param {boolean} [asLabel] @param {string} [lineBreak] @returns {string} */
function textOf(node, asLabel, lineBreak = "") {
  /** @param {Node} part @returns {string} */
  const read = (part) => {
    if (part instanceof Text) return part.data;
    if (!(part instanceof Element) || (part !== node && is(part, "script, style, noscript"))) return "";
    if (part.localName === "br") return lineBreak;
    if (asLabel && is(part, "select, textarea")) return "";
    return contentOf(part).map(read).join("");
  };
  return collapse(read(node));
}

/** Where an element is drawn. One with `display: contents` has no box but those of its content.
 * @param {Element} element @returns {DOMRect[]} */
function boxesOf(element) {
  if (getComputedStyle(element).display !== "contents") return [...element.getClientRects()];
  return contentOf(element).flatMap((node) => {
    if (node instanceof Element) return boxesOf(node);
    const text = document.createRange();
    text.selectNodeContents(node);
    return [...text.getClientRects()];
  });
}

/** `undefined` if the element cannot be ticked. @param {Element} element */
function isChecked(element) {
  const control = /** @type {HTMLInputElement} */ ((element instanceof HTMLLabelElement && element.control) || element);
  if (isToggle(control)) return control.checked;
  return control.hasAttribute("aria-checked") ? control.getAttribute("aria-checked") === "true" : undefined;
}
