// Prepares the questions about roles that Firefox and WebKit answer through their drivers.

/** The ways in which the page writes a name, with its no-break spaces and soft hyphens. @param {string} name */
function spellingsOf(name) {
  const texts = query("*").flatMap((element) => [
    element.childElementCount > 3 ? null : element.textContent,
    ...["aria-label", "value", "alt", "title", "placeholder"].map((attribute) => element.getAttribute(attribute)),
  ]);
  const alike = texts.filter((text) => text && text.length < name.length + 500 && isSameName(text, name));
  const written = [name, ...alike.map((text) => String(text).replace(/[ \t\r\n]+/g, " ").replace(/^ | $/g, ""))];
  /** @param {string} text */
  const transformed = (text) => [text, text.toUpperCase(), text.toLowerCase(), text.replace(/(^|\s)\S/g, (start) => start.toUpperCase())];
  return [...new Set(written.flatMap(transformed))];
}

/** @param {string | null} name @param {Element[]} elements @param {string[]} names The name of each element. */
const thoseCalled = (name, elements, names) => elements.filter((_, at) => name === null || isSameName(names[at], name));

/** The only tags that can have these roles without saying so. @type {Record<string, string | undefined>} */
const TAGS = {
  button: "button, input, select, summary",
  cell: "td, th",
  checkbox: "input",
  combobox: "input, select",
  heading: "h1, h2, h3, h4, h5, h6",
  link: "a, area",
  listitem: "li, dt, dd",
  row: "tr",
  table: "table",
  textbox: "input, textarea",
};

/** The elements that are worth asking about, since each question takes milliseconds.
 * @param {string} role @param {string | null} name */
function shortlist(role, name) {
  const tags = TAGS[role] ?? (/^(alert|alertdialog|menuitem|tab|tabpanel|tooltip)$/.test(role) ? "[role]" : "*");
  /** @param {Element} element */
  const mayFit = (element) => element.localName.includes("-") || is(element, `${tags}, [role], [contenteditable]`);
  const words = collapse(name).toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  return mayHaveRole().filter((element) => mayFit(element) && (!words.length || mayBeCalled(element, words)));
}

/** False only if the name must come from the element's own markup, and that lacks a word.
 * @param {Element} element @param {string[]} words */
function mayBeCalled(element, words) {
  const parts = [element, ...element.querySelectorAll("*")];
  const attributes = parts.flatMap((part) => part.getAttributeNames().map((name) => part.getAttribute(name)));
  const own = collapse([element.textContent, Reflect.get(element, "innerText"), ...attributes].join(" ")).toLowerCase();
  /** @param {Element} part */
  const drawsOnMore = (part) =>
    part.localName.includes("-") ||
    part.shadowRoot ||
    is(part, "[aria-labelledby], [aria-owns], input, select, textarea, summary, slot, use") ||
    labelsFor(part).length ||
    ["::before", "::after"].some((pseudo) => !/^(none|normal|"")$/.test(getComputedStyle(part, pseudo).content));
  return words.every((word) => own.includes(word)) || parts.some(drawsOnMore);
}

/** Those that are in no other, for a search that looks inside each, but never inside a shadow root.
 * @param {Element[]} elements */
function outermost(elements) {
  const all = new Set(elements);
  /** @param {Element | null} element @returns {boolean} */
  const isCovered = (element) => element !== null && (all.has(element) || isCovered(element.parentElement));
  return elements.filter((element) => !isCovered(element.parentElement));
}
