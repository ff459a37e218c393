// Readies an element for input.

/** The page can change between our look and the click. A click that would land elsewhere is
 * swallowed, and the verdict asks for another. @param {Element} element */
function guardClick(element) {
  const listening = new AbortController();
  /** @type {boolean | undefined} */
  let hit;
  let clicked = false;
  // Leaving a field can add or remove a message, and so move the element from under the button
  // that is already down. An element that moves itself when it is pressed has been hit.
  /** @type {string | undefined} */
  let placeAtBlur;
  const noteBlur = () => void (placeAtBlur ??= hit && isVisible(element) ? placeOf(element) : undefined);
  addEventListener("blur", noteBlur, { capture: true, signal: listening.signal });
  addEventListener("change", noteBlur, { capture: true, signal: listening.signal });
  /** @param {Event} event */
  const watch = (event) => {
    if (!event.isTrusted) return;
    const [first] = /** @type {Node[]} */ (event.composedPath());
    const now = element.isConnected ? element : find(call.target)[0];
    hit ??= Boolean(now) && reaches(first, now) && !isDisabled(now);
    if (event.type === "pointerup" && placeAtBlur && isVisible(element) && placeOf(element) !== placeAtBlur) {
      const { clientX: x, clientY: y } = /** @type {PointerEvent} */ (event);
      const { left, right, top, bottom } = element.getBoundingClientRect();
      hit &&= reaches(first, element) || (x >= left && x <= right && y >= top && y <= bottom);
    }
    clicked ||= event.type === "click" && reaches(first, now ?? element);
    if (!hit) event.preventDefault();
    if (!hit) event.stopImmediatePropagation();
  };
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
    addEventListener(type, watch, { capture: true, signal: listening.signal });
  }
  memory.verdict = () => {
    listening.abort();
    const replacedMidway = !clicked && !element.isConnected && find(call.target).length > 0;
    return is(element, "iframe") || (hit === true && !replacedMidway);
  };
}

/** For controls whose picker is not part of the page. @param {Element} element */
function announceChange(element) {
  element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
  return { done: "nothing" };
}

/** @param {Element} element @returns {Answer} */
function select(element) {
  if (!(element instanceof HTMLSelectElement)) return { fail: "it is not a <select>" };
  const options = [...element.options].filter((option) => !is(option, ":disabled"));
  if (call.values.length !== 1 && !element.multiple) return { fail: "it takes exactly one option" };
  /** @param {string} wanted */
  const named = (wanted) => options.find(({ value }) => value === wanted) ?? options.find(({ label }) => collapse(label) === collapse(wanted));
  const [chosen, missing] = [call.values.map(named), call.values.filter((wanted) => !named(wanted))];
  if (missing.length) return { wait: `it has no option "${missing[0]}"` };
  element.focus();
  if (element.multiple) for (const option of element.options) option.selected = chosen.includes(option);
  else element.selectedIndex = chosen[0]?.index ?? -1;
  return announceChange(element);
}

/** @param {Element} element @returns {Answer} */
function fill(element) {
  const input = /** @type {HTMLInputElement} */ ((element instanceof HTMLLabelElement && element.control) || element);
  const isField = is(input, "input, textarea") && !/^(checkbox|radio|file|submit|button|reset|image)$/.test(input.type);
  if (!isField && !input.isContentEditable) return { fail: "it takes no text" };
  if (input.readOnly) return { wait: "it is read-only" };
  input.focus();
  if (/^(date|time|datetime-local|month|week|color|range)$/.test(input.type)) {
    // The prototype's setter is the one that frameworks notice.
    Reflect.set(HTMLInputElement.prototype, "value", call.value, input);
    return input.value === call.value ? announceChange(input) : { fail: `it does not take the value "${call.value}"` };
  }
  if (isField) input.select();
  else getSelection()?.selectAllChildren(input);
  const listening = new AbortController();
  let typed = false;
  addEventListener("input", (event) => void (typed ||= event.composedPath().includes(input)), { capture: true, signal: listening.signal });
  memory.verdict = () => {
    listening.abort();
    const now = /** @type {HTMLInputElement | undefined} */ (input.isConnected ? input : find(call.target)[0]);
    if (!now || (now.value ?? now.textContent) === call.value) return true;
    // A field may reformat what was typed, or an editor take the keys and draw them itself.
    return now === input && (typed || !isField);
  };
  // Keys would do more than insert text: a new line would submit the form.
  const isInserted = call.inserts && isField && call.value && document.execCommand("insertText", false, call.value);
  return { done: isInserted ? "nothing" : "type" };
}

/** Readies an element for `intent`. The result is a point to click, "type", "press" or "nothing".
 * @returns {Promise<Answer>} */
async function prepare() {
  memory.verdict?.();
  memory.verdict = undefined;
  if (call.intent === "scroll") return scrollAsTold(theOne(call.target));
  if (call.intent === "upload") return pickFileField(theOne(call.target));
  const [element, at] = await usable(call.target);
  const intent = call.intent === "field" ? (isToggle(element) ? "toggle" : is(element, "select") ? "select" : "fill") : call.intent;
  if (intent === "fill") return fill(element);
  if (intent === "select") return select(element);
  if (intent === "press") {
    /** @type {HTMLElement} */ (element).focus();
    return { done: "press" };
  }
  if (intent === "submit" && element instanceof HTMLFormElement) {
    HTMLFormElement.prototype.requestSubmit.call(element);
    return { done: "nothing" };
  }
  if (intent === "toggle") {
    const toggle = /** @type {HTMLInputElement} */ (element);
    const wanted = toggle.value === call.value || !/^(false|off|no|0|)$/i.test(call.value);
    if (toggle.checked === wanted) return { done: "nothing" };
  }
  if (intent === "check") {
    if (isChecked(element) === undefined) return { fail: "it is not a tick box or a radio button" };
    if (String(isChecked(element)) === call.value) return { done: "nothing" };
  }
  if (intent !== "hover") guardClick(element);
  return { done: at };
}

/** With no value, scrolls to the element. With one, scrolls the element's own content. @param {Element} element */
async function scrollAsTold(element) {
  if (!is(element, "html") && !isVisible(element)) return { wait: "it is not visible" };
  const pane = is(element, "html, body") ? (document.scrollingElement ?? element) : element;
  const place = { top: 0, bottom: pane.scrollHeight }[call.value] ?? pane.scrollTop + Number(call.value);
  if (call.value) pane.scrollTo({ top: place, behavior: "instant" });
  else reveal(element, "center");
  await frame();
  return { done: "nothing" };
}

/** A file field is often hidden behind a button, so it need not be visible. @param {Element} element @returns {Answer} */
function pickFileField(element) {
  memory.picked = (element instanceof HTMLLabelElement && element.control) || element;
  if (!is(memory.picked, "input[type=file]")) return { fail: "it is not an <input type=file>" };
  if (call.values.length > 1 && !memory.picked.hasAttribute("multiple")) return { fail: "it takes only one file" };
  return isDisabled(memory.picked) ? { wait: "it is disabled" } : { done: "upload" };
}
