// Decides which part of a page a picture shows.

/** Where the checkpoint's element is in the document, in whole pixels. */
function boxToPicture() {
  const element = (memory.picked = theOne(call.target));
  if (!isVisible(element)) throw { wait: "it is not visible" };
  element.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  const boxes = boxesOf(element);
  const [left, above] = [Math.min(...boxes.map((box) => box.left)), Math.min(...boxes.map((box) => box.top))];
  const [right, below] = [Math.max(...boxes.map((box) => box.right)), Math.max(...boxes.map((box) => box.bottom))];
  return [Math.floor(left + scrollX), Math.floor(above + scrollY), Math.ceil(right - left), Math.ceil(below - above)];
}

/** Hides the headers and banners that scrolling could bring over `subject`, and shows all others.
 * @param {Element[]} elements @param {Element} subject */
function setPinnedAside(elements, subject) {
  query("[data-nvst-aside]").forEach((element) => element.removeAttribute("data-nvst-aside"));
  const pinned = elements.filter((element) => /fixed|sticky/.test(getComputedStyle(element).position));
  const others = pinned.filter((element) => !isWithin(subject, element) && !isWithin(element, subject));
  others.forEach((element) => element.setAttribute("data-nvst-aside", ""));
}

/** Whether a frame, or one inside it, is of another origin. @param {Element} frame @returns {boolean} */
function isForeign(frame) {
  const inner = /** @type {HTMLIFrameElement} */ (frame).contentDocument;
  return !inner || [...inner.querySelectorAll("iframe")].some(isForeign);
}

/** @param {Element | null} element @returns {boolean} */
const isFixed = (element) => element !== null && (getComputedStyle(element).position === "fixed" || isFixed(element.parentElement));

/** The parts of a foreign frame that are off the screen, each small enough to fit on it.
 * @param {Element} frame @param {number} nth */
function unseenParts(frame, nth) {
  if (!isForeign(frame) || !isVisible(frame) || isFixed(frame)) return [];
  /** @param {number} start @param {number} end @param {number} screen */
  const cut = (start, end, screen) => {
    const pieces = [];
    for (let at = Math.floor(start), next; at < end; at = next) {
      next = Math.min(Math.ceil(end), (Math.floor(at / screen) + 1) * screen);
      pieces.push({ at, length: next - at, isSeen: at >= 0 && at < screen });
    }
    return pieces;
  };
  const box = frame.getBoundingClientRect();
  return cut(box.top, box.bottom, innerHeight).flatMap((row) =>
    cut(box.left, box.right, innerWidth)
      .filter((column) => !row.isSeen || !column.isSeen)
      .map((column) => ({ frame: nth, place: [Math.round(column.at + scrollX), Math.round(row.at + scrollY), column.length, row.length] })),
  );
}

/** Scrolls to `at`, and keeps the target clear of what is pinned to the screen. @returns {Promise<Answer>} */
async function show() {
  setPinnedAside(call.target ? query("*") : [], call.target ? theOne(call.target) : document.documentElement);
  scrollTo({ left: call.at?.[0], top: call.at?.[1], behavior: "instant" });
  // The browser notices what is on the screen in one frame, and draws it in the next.
  await frame();
  await frame();
  return { done: true };
}
