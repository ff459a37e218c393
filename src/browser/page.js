/**
 * Runs inside the page, in every browser. It finds elements and judges them; input comes from
 * outside. Each call is whole in itself, since the page may have been replaced since the last.
 *
 * @typedef {{css?: string, xpath?: string, submitter?: Target,
 *   field?: {form: Target, key: string, value: string}}} Target
 * @typedef {{is: string, target: Target, visible: boolean, text: string, count: number,
 *   name: string, value: string, url: string}} Claim
 * @typedef {{op: string, target: Target, intent: string, value: string, claim: Claim,
 *   masks: string[], patience?: number, stays: boolean}} Call
 * @typedef {{done?: unknown, wait?: string, fail?: string}} Answer
 *   `done` has the result; `wait` says what is not so yet; `fail` what never will be.
 * @typedef {{leaving?: boolean, verdict?: () => boolean}} Memory
 * @param {Call} call
 * @returns {Promise<string>}
 */
async function nvst(call) {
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
  /** @param {string | null} text */
  const collapse = (text) => (text ?? "").replace(/\s+/g, " ").trim();

  // Finding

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
  function find({ css, xpath, submitter, field }) {
    if (field) return findField(field.form, field.key, field.value);
    if (submitter) {
      /** @param {Element} control */
      const submits = (control) => /^(submit|image)$/.test(/** @type {HTMLInputElement} */ (control).type);
      return find(submitter).map((found) => [...(controlsOf(found) ?? [])].filter(submits).find(isVisible) ?? found);
    }
    try {
      if (css) return query(css);
      const found = document.evaluate(xpath ?? "", document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
      const nodes = Array.from({ length: found.snapshotLength }, (_, at) => found.snapshotItem(at));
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
      (field) => field.matches("input, select, textarea") && !/^(hidden|submit|button|reset|image)$/.test(field.type),
    );
    /** @param {HTMLInputElement} field */
    const labels = (field) => [...[...(field.labels ?? [])].map((label) => textOf(label, true)), field.ariaLabel];
    const ways = [
      () => fields.filter((field) => field.name === name),
      () => fields.filter((field) => labels(field).some((label) => collapse(label) === collapse(name))),
      () => fields.filter((field) => labels(field).some((label) => collapse(label).replace(/[\s*:]+$/, "") === collapse(name))),
      () => fields.filter((_, at) => name === `field-${at}`),
      () => (CSS.supports(`selector(${name})`) ? /** @type {HTMLInputElement[]} */ (query(name)) : []),
    ];
    const found = ways.reduce((found, way) => (found.length ? found : way()), fields.slice(0, 0));
    if (found.length < 2 || !found.every(isToggle)) return found;
    return found.filter((field) => field.value === value || labels(field).includes(value));
  }

  // Judging

  /** @param {Element} element */
  const isToggle = (element) => element.matches("input[type=checkbox], input[type=radio]");

  /** @param {Element} element @returns {boolean} */
  function isVisible(element) {
    const style = getComputedStyle(element);
    if (style.display === "contents") return [...element.children].some(isVisible);
    const { width, height } = element.getBoundingClientRect();
    return width > 0 && height > 0 && style.visibility === "visible" && element.checkVisibility?.() !== false;
  }

  /** @param {Element} element */
  const isDisabled = (element) =>
    Boolean(element.closest(":is(button, input, select, textarea):disabled, [aria-disabled=true]"));

  /** @param {Node} node @param {boolean} [asLabel] @returns {string} */
  function textOf(node, asLabel) {
    /** @param {Node} part @returns {string} */
    const read = (part) => {
      if (part instanceof Text) return part.data;
      if (!(part instanceof Element) || (part !== node && part.matches("script, style, noscript"))) return "";
      if (asLabel && part.matches("select, textarea")) return "";
      const slotted = part instanceof HTMLSlotElement ? part.assignedNodes({ flatten: true }) : undefined;
      return [...(slotted ?? (part.shadowRoot ?? part).childNodes)].map(read).join("");
    };
    return collapse(read(node));
  }

  /** @param {Node | null} inner @param {Node} outer @returns {boolean} */
  function isWithin(inner, outer) {
    if (!inner || inner === outer) return inner === outer;
    const slot = inner instanceof Element ? inner.assignedSlot : null;
    return isWithin(slot ?? (inner instanceof ShadowRoot ? inner.host : inner.parentNode), outer);
  }

  /** Whether input that lands on `hit` reaches `element`. @param {Node | null} hit @param {Element} element */
  function reaches(hit, element) {
    const receivers = [element.closest("button, a") ?? element, ...(/** @type {HTMLInputElement} */ (element).labels ?? [])];
    // Text in a slot counts as its host's.
    const texts = [...element.querySelectorAll("slot")].flatMap((slot) => slot.assignedNodes());
    return receivers.some((receiver) => isWithin(hit, receiver)) || texts.some((text) => text instanceof Text && text.parentNode === hit);
  }

  /** @param {Element} element @returns {{at?: number[], cover?: Element | null}} */
  function pointOn(element) {
    const view = visualViewport ?? { offsetLeft: 0, offsetTop: 0, width: innerWidth, height: innerHeight };
    let cover;
    for (const box of element.getClientRects()) {
      const [left, right] = [Math.max(box.left, view.offsetLeft), Math.min(box.right, view.offsetLeft + view.width)];
      const [top, bottom] = [Math.max(box.top, view.offsetTop), Math.min(box.bottom, view.offsetTop + view.height)];
      if (right - left < 1 || bottom - top < 1) continue;
      // The middle of a label is often a link, as in "I accept the terms".
      const isRisky = element instanceof HTMLLabelElement && element.querySelector("a");
      // A placeholder or an icon may lie over part of a field.
      for (const across of isRisky ? [0.02] : call.intent === "fill" || call.intent === "field" ? [0.5, 0.9, 0.1] : [0.5]) {
        const [x, y] = [Math.floor(left + (right - left) * across), Math.floor((top + bottom) / 2)];
        cover = document.elementFromPoint(x, y);
        for (let inner; (inner = cover?.shadowRoot?.elementFromPoint(x, y)) && inner !== cover; ) cover = inner;
        if (reaches(cover, element)) return { at: [x - view.offsetLeft, y - view.offsetTop] };
      }
    }
    return { cover };
  }

  /** @param {Element} element */
  const placeOf = (element) => JSON.stringify(element.getBoundingClientRect());

  /** @param {Element} element */
  async function isStill(element) {
    const before = placeOf(element);
    // An animation that has just been started takes a frame or two to move anything.
    for (let frames = document.getAnimations().length ? 3 : 1; frames > 0; frames--) {
      await frame();
      if (placeOf(element) !== before) return false;
    }
    return true;
  }

  /** The label of a tick box that is styled out of sight. @param {Element} element */
  function standIn(element) {
    const { width, right } = element.getBoundingClientRect();
    const isShown = isVisible(element) && width > 2 && right > 0;
    if (isShown || !isToggle(element)) return undefined;
    return [...(/** @type {HTMLInputElement} */ (element).labels ?? [])].find(isVisible);
  }

  /** The one element that a target names, and a point on it, once a person could use it.
   * @param {Target} target @returns {Promise<[Element, number[]]>} */
  async function usable(target) {
    const [found, ...others] = find(target);
    if (!found) throw { wait: "no element matches it" };
    if (others.length) throw { fail: `it matches ${others.length + 1} elements, and an action needs exactly one` };
    // Keys reach the page whatever lies over it.
    if (call.intent === "press" && found.matches("body, html")) return [found, []];
    const element = (call.intent === "field" && standIn(found)) || found;
    if (!isVisible(element)) throw { wait: "it is not visible" };
    // Another alignment may bring it out from under a sticky header or footer.
    for (const block of /** @type {const} */ (["center", "end", "start"])) {
      if (!pointOn(element).at) element.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
    }
    if (!(await isStill(element)) && element.isConnected) throw { wait: "it is still moving" };
    if (!element.isConnected) throw { wait: "it keeps being replaced" };
    if (call.intent !== "hover" && isDisabled(found)) throw { wait: "it is disabled" };
    const { at, cover } = pointOn(element);
    if (at) return [found, at];
    const tag = cover?.outerHTML.match(/^<[^>]{0,120}>?/)?.[0];
    throw { wait: tag ? `it is covered by ${tag}` : "it is outside the viewport" };
  }

  // Acting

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
      return element.matches("iframe") || (hit === true && !replacedMidway);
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
    const options = [...element.options].filter((option) => !option.matches(":disabled"));
    const option = options.find(({ value }) => value === call.value) ?? options.find(({ label }) => label === call.value);
    if (!option) return { wait: `it has no option "${call.value}"` };
    element.focus();
    element.selectedIndex = option.index;
    return announceChange(element);
  }

  /** @param {Element} element @returns {Answer} */
  function fill(element) {
    const input = /** @type {HTMLInputElement} */ ((element instanceof HTMLLabelElement && element.control) || element);
    const isField = input.matches("input, textarea") && !/^(checkbox|radio|file|submit|button|reset|image)$/.test(input.type);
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
    return { done: "type" };
  }

  /** Readies an element for `intent`. The result is a point to click, "type", "press" or "nothing".
   * @returns {Promise<Answer>} */
  async function prepare() {
    memory.verdict?.();
    memory.verdict = undefined;
    const [element, at] = await usable(call.target);
    const intent = call.intent === "field" ? (isToggle(element) ? "toggle" : element.matches("select") ? "select" : "fill") : call.intent;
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
    if (intent !== "hover") guardClick(element);
    return { done: at };
  }

  /** Whether the input arrived. The pause lets a navigation that it caused begin. */
  async function verdict() {
    const arrived = memory.verdict?.() ?? true;
    memory.verdict = undefined;
    await sleep(0);
    return { done: arrived };
  }

  // Asserting

  const FLAGS = /^(checked|selected|disabled|readonly|required|hidden|open|multiple|inert)$/;

  /** @param {Claim} claim @returns {[holds: boolean, actual: string]} */
  function examine(claim) {
    if (claim.is === "addressPart") return [location.href.includes(claim.text), location.href];
    if (claim.is === "address") {
      const url = new URL(claim.url, location.href);
      /** @param {URL | Location} place */
      const page = (place) => place.origin + place.pathname.replace(/\/$/, "");
      const rest = [url.search, url.hash].every((part, at) => !part || part === [location.search, location.hash][at]);
      return [page(url) === page(location) && rest, location.href];
    }
    const found = find(claim.target);
    if (claim.is === "count") return [found.length === claim.count, String(found.length)];
    if (!found.length) return [claim.is === "visibility" && !claim.visible, "(no element matches)"];
    if (claim.is === "visibility") return [found.some(isVisible) === claim.visible, String(!claim.visible)];
    /** What a field holds now is its property, not its attribute. @param {Element} element */
    function attribute(element) {
      const isFlag = /^(true|false)$/.test(claim.value) && FLAGS.test(claim.name);
      if (isFlag && /^(checked|selected)$/.test(claim.name) && claim.name in element) return String(Reflect.get(element, claim.name));
      if (isFlag) return String(element.hasAttribute(claim.name));
      const isField = claim.name === "value" && element.matches("input, textarea, select");
      return isField ? /** @type {HTMLInputElement} */ (element).value : element.getAttribute(claim.name);
    }
    const values = found.map((element) => (claim.is === "text" ? textOf(element) : attribute(element)));
    const wrong = values.findIndex((value) => (value ?? "") !== (claim.is === "text" ? claim.text : claim.value));
    const which = found.length > 1 ? ` (in match ${wrong + 1} of ${found.length})` : "";
    return [wrong < 0, (values[wrong] ?? "(no such attribute)").slice(0, 2000) + which];
  }

  // Steadying

  /** Stops what would differ between two pictures of the same page. Describes the page.
   * @returns {Promise<Answer>} */
  async function steady() {
    // A constructed sheet is allowed under any content security policy.
    const sheet = new CSSStyleSheet();
    sheet.insertRule("*, ::before, ::after { caret-color: transparent !important; transition: none !important }");
    for (const mask of call.masks) {
      const masked = find({ css: mask });
      masked.forEach((element) => element.setAttribute("data-nvst-mask", ""));
    }
    const roots = [document, ...shadowsIn(document)];
    const everything = query("*", roots);
    // Or what is below the fold would not be drawn.
    const lazy = everything.filter((element) => getComputedStyle(element).contentVisibility === "auto");
    lazy.forEach((element) => element.setAttribute("data-nvst-draw", ""));
    sheet.insertRule("[data-nvst-draw] { content-visibility: visible !important; contain: content !important }");
    const blot = "background: #888 !important; filter: contrast(0) !important; border-radius: 0 !important";
    sheet.insertRule(`[data-nvst-mask] { ${blot}; clip-path: inset(0) !important }`);
    memory.verdict?.();
    roots.forEach((root) => root.adoptedStyleSheets.push(sheet));
    const endless = roots.flatMap((root) => root.getAnimations()).filter((animation) => {
      if (animation.effect?.getComputedTiming().endTime !== Infinity && animation.playbackRate) return animation.finish();
      return animation.cancel(), true;
    });
    memory.verdict = () => {
      roots.forEach((root) => (root.adoptedStyleSheets = root.adoptedStyleSheets.filter((other) => other !== sheet)));
      endless.splice(0).forEach((animation) => animation.play());
      return true;
    };
    const images = /** @type {HTMLImageElement[]} */ (query("img"));
    images.forEach((image) => (image.loading = "eager"));
    await frame();
    if (document.fonts.status !== "loaded") return { wait: "fonts are still loading" };
    if (images.some((image) => !image.complete)) return { wait: "images are still loading" };
    const { scrollWidth, scrollHeight } = document.documentElement;
    /** @param {Element} element */
    const hidesMuch = (element) =>
      element !== document.scrollingElement &&
      element.clientHeight > innerHeight / 2 &&
      element.scrollHeight > element.clientHeight + 50 &&
      /auto|scroll/.test(getComputedStyle(element).overflowY);
    const pane = scrollHeight > innerHeight ? undefined : everything.find(hidesMuch);
    const [response] = /** @type {PerformanceResourceTiming[]} */ (performance.getEntriesByType("navigation"));
    const size = [scrollWidth, Math.max(scrollHeight, innerHeight)];
    return { done: { size, pane: pane && `<${pane.localName}>`, status: response?.responseStatus } };
  }

  /** @returns {Promise<Answer>} */
  async function once() {
    if (call.op === "verdict") return verdict();
    if (memory.leaving && !call.stays) return { wait: "the page is navigating" };
    memory.leaving = false;
    if (/^(chrome-error:|about:(neterror|certerror|tabcrashed))/.test(document.documentURI)) return { wait: "(the page failed to load)" };
    // On half a page, anything would seem to be absent.
    if (document.readyState === "loading") return { wait: "the page is still loading" };
    if (call.op === "load") return document.readyState === "complete" ? { done: true } : { wait: "it is still loading" };
    if (call.op === "prepare") return prepare();
    if (call.op === "steady") return steady();
    const [holds, actual] = examine(call.claim);
    return holds ? { done: true } : { wait: actual };
  }

  let isLate = !call.patience;
  if (call.patience) AbortSignal.timeout(call.patience).addEventListener("abort", () => (isLate = true));
  for (let pause = 2; ; pause = Math.min(pause * 2, 20)) {
    /** @type {Answer} */
    const answer = await once().catch((thrown) => (thrown instanceof Error ? { wait: String(thrown) } : thrown));
    if (!("wait" in answer) || isLate) return JSON.stringify(answer);
    await sleep(pause);
  }
}
