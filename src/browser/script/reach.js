// Decides whether a person could use an element, and where.

/** Whether input that lands on `hit` reaches `element`. @param {Node | null} hit @param {Element} element */
function reaches(hit, element) {
  const receivers = [element.closest("button, a") ?? element, ...labelsFor(element)];
  // Text in a slot counts as its host's.
  const texts = [...element.querySelectorAll("slot")].flatMap((slot) => slot.assignedNodes());
  return receivers.some((receiver) => isWithin(hit, receiver)) || texts.some((text) => text instanceof Text && text.parentNode === hit);
}

/** @param {Element} element @returns {{at?: number[], cover?: Element | null}} */
function pointOn(element) {
  const view = visualViewport ?? { offsetLeft: 0, offsetTop: 0, width: innerWidth, height: innerHeight };
  let cover;
  for (const box of boxesOf(element)) {
    const [left, right] = [Math.max(box.left, view.offsetLeft), Math.min(box.right, view.offsetLeft + view.width)];
    const [top, bottom] = [Math.max(box.top, view.offsetTop), Math.min(box.bottom, view.offsetTop + view.height)];
    if (right - left < 1 || bottom - top < 1) continue;
    // The middle of a label is often a link, as in "I accept the terms".
    const isRisky = element instanceof HTMLLabelElement && element.querySelector("a");
    // A placeholder or an icon may lie over part of a field, and a row has gaps between its cells.
    const isPatchy = /^(fill|field)$/.test(call.intent) || is(element, "tr");
    for (const across of isRisky ? [0.02] : isPatchy ? [0.5, 0.9, 0.1] : [0.5]) {
      const [x, y] = [Math.floor(left + (right - left) * across), Math.floor((top + bottom) / 2)];
      cover = document.elementFromPoint(x, y);
      for (let inner; (inner = cover?.shadowRoot?.elementFromPoint(x, y)) && inner !== cover; ) cover = inner;
      if (reaches(cover, element)) return { at: [x - view.offsetLeft, y - view.offsetTop] };
    }
  }
  return { cover };
}

/** @param {Element} element */
const placeOf = (element) => boxesOf(element).map(({ x, y, width, height }) => `${x} ${y} ${width} ${height}`).join();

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
  return labelsFor(element).find(isVisible);
}

/** The one element that a target names, and a point on it, once a person could use it.
 * @param {Target} target @returns {Promise<[Element, number[]]>} */
async function usable(target) {
  const found = theOne(target);
  // Keys reach the page whatever lies over it.
  if (call.intent === "press" && is(found, "body, html")) return [found, []];
  const element = (/^(field|check)$/.test(call.intent) && standIn(found)) || found;
  if (!isVisible(element)) throw { wait: "it is not visible" };
  // A frame cannot see which part of it is on the screen.
  if (top !== window) reveal(element, "nearest");
  // Another alignment may bring it out from under a sticky header or footer.
  for (const block of /** @type {const} */ (["center", "end", "start"])) {
    if (!pointOn(element).at) reveal(element, block);
  }
  // Text goes to the focus and not to a point, so a field may move.
  if (call.intent !== "fill" && !(await isStill(element)) && element.isConnected) throw { wait: "it is still moving" };
  if (!element.isConnected) throw { wait: "it keeps being replaced" };
  if (call.intent !== "hover" && isDisabled(found)) throw { wait: "it is disabled" };
  const { at, cover } = pointOn(element);
  if (at) return [found, at];
  const tag = cover?.outerHTML.match(/^<[^>]{0,120}>?/)?.[0];
  throw { wait: tag ? `it is covered by ${tag}` : "it is outside the viewport" };
}

/** Scrolls to an element, or to its content if it has no box. @param {Element} element @param {ScrollLogicalPosition} block */
function reveal(element, block) {
  const boxed = [element, ...element.querySelectorAll("*"), element.parentElement].find((each) => each?.getClientRects().length);
  boxed?.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
}

/** Picks a frame for the driver to enter. With a point in it, gives that point in this page. @returns {Answer} */
function pickFrame() {
  const [element, ...others] = find(call.target);
  if (!element) return { wait: "(no frame matches)" };
  if (others.length || !is(element, "iframe, frame")) return { fail: "`frame` must match exactly one <iframe>" };
  if (call.needsScripts && is(element, "[sandbox]:not([sandbox~=allow-scripts])")) {
    return { fail: "webkit cannot look into a frame that may run no scripts" };
  }
  memory.picked = element;
  element.setAttribute("loading", "eager");
  const hasSource = is(element, "[srcdoc], [src]:not([src=''], [src^='about:'], [src^='javascript:'])");
  if (!call.at || !isVisible(element)) return { done: { hasSource, isHidden: !isVisible(element) } };
  const pointInPage = () => {
    const [box, style] = [element.getBoundingClientRect(), getComputedStyle(element)];
    const [x, y] = call.at ?? [];
    const { offsetWidth, offsetHeight, clientLeft, clientTop } = /** @type {HTMLElement} */ (element);
    // A preview is often scaled down.
    const [across, down] = [box.width / offsetWidth, box.height / offsetHeight];
    return [box.x + (clientLeft + parseFloat(style.paddingLeft) + x) * across, box.y + (clientTop + parseFloat(style.paddingTop) + y) * down];
  };
  const isOpen = () => {
    const [x, y] = pointInPage();
    return /** @type {Document} */ (element.getRootNode()).elementFromPoint(x, y) === element;
  };
  if (!isOpen()) reveal(element, "center");
  return isOpen() ? { done: pointInPage() } : { wait: "its frame is covered" };
}
