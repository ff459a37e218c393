// Brings a page to rest for a picture.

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
  sheet.insertRule("progress:indeterminate { appearance: none !important }");
  sheet.insertRule("[data-nvst-aside] { opacity: 0 !important }");
  memory.verdict?.();
  if (call.target) setPinnedAside(everything, theOne(call.target));
  roots.forEach((root) => root.adoptedStyleSheets.push(sheet));
  const endless = roots.flatMap((root) => root.getAnimations()).filter((animation) => {
    if (animation.effect?.getComputedTiming().endTime !== Infinity && animation.playbackRate) return animation.finish();
    return animation.cancel(), true;
  });
  // SVG has animations of its own. An hour in, those that end have ended.
  const drawings = everything.flatMap((element) => (element instanceof SVGSVGElement && !element.animationsPaused() ? [element] : []));
  drawings.forEach((drawing) => (drawing.pauseAnimations(), drawing.setCurrentTime(3600)));
  const undo = everything.flatMap((element) => (element instanceof SVGAnimationElement && showEnd(element)) || []);
  memory.verdict = () => {
    setPinnedAside([], document.documentElement);
    undo.splice(0).reverse().forEach((each) => each());
    drawings.forEach((drawing) => drawing.unpauseAnimations());
    roots.forEach((root) => (root.adoptedStyleSheets = root.adoptedStyleSheets.filter((other) => other !== sheet)));
    endless.splice(0).forEach((animation) => animation.play());
    return true;
  };
  const images = /** @type {HTMLImageElement[]} */ (query("img"));
  images.forEach((image) => (image.loading = "eager"));
  if (call.freezesImages) images.filter((image) => image.complete && /\.gif\b|^data:image\/gif/i.test(image.currentSrc)).forEach(freeze);
  // A frame that is off the screen is not drawn.
  if (top === window) await frame();
  if (document.fonts.status !== "loaded") return { wait: "fonts are still loading" };
  if (images.some((image) => !image.complete)) return { wait: "images are still loading" };
  const { scrollWidth, scrollHeight } = document.documentElement;
  /** @param {Element} element */
  const hidesSome = (element) =>
    element !== document.scrollingElement && element.scrollHeight > element.clientHeight + 1 && /auto|scroll/.test(getComputedStyle(element).overflowY);
  /** @param {Element} element */
  const hidesMuch = (element) => element.clientHeight > innerHeight / 2 && element.scrollHeight > element.clientHeight + 50 && hidesSome(element);
  const box = call.target && boxToPicture();
  /** @param {Element} element */
  const cutsOff = (element) =>
    hidesSome(element) && isWithin(memory.picked ?? null, element) && (element === memory.picked || box[3] > element.clientHeight + 1);
  const pane = box ? everything.find(cutsOff) : scrollHeight > innerHeight ? undefined : everything.find(hidesMuch);
  const [response] = /** @type {PerformanceResourceTiming[]} */ (performance.getEntriesByType("navigation"));
  const size = [scrollWidth, Math.max(scrollHeight, innerHeight)];
  const frames = everything.filter((element) => element.localName === "iframe");
  const [scroll, unseen] = [[scrollX, scrollY], frames.flatMap(unseenParts)];
  const doubts = { pane: pane && `<${pane.localName}>`, status: response?.responseStatus };
  return { done: { size, box, frames: frames.length, scroll, unseen, ...doubts } };
}

/** A Chromium that stops animated images never starts SVG's clock, so what fades in would stay
 * unseen. This gives the element the animation's last value, and returns how to take it back.
 * @param {SVGAnimationElement} animation */
function showEnd(animation) {
  /** @param {string} name */
  const given = (name) => animation.getAttribute(name) ?? "";
  const [element, name] = [animation.targetElement, given("attributeName")];
  const last = given("values").split(";").findLast((value) => value.trim()) ?? given("to");
  const isEndless = [given("repeatCount"), given("repeatDur")].includes("indefinite");
  const lasts = given("fill") === "freeze" || (animation.localName === "set" && !given("dur"));
  const startsByItself = !/indefinite|click|mouse|focus/.test(given("begin"));
  if (animation.getCurrentTime() || !element || !name || !last || isEndless || !lasts || !startsByItself) return;
  const value = animation.localName === "animateTransform" ? `${given("type") || "translate"}(${last})` : last;
  const [attribute, style] = [element.getAttribute(name), element.style.getPropertyValue(name)];
  element.setAttribute(name, value);
  element.style.setProperty(name, value);
  return () => {
    element.style.setProperty(name, style);
    if (attribute === null) element.removeAttribute(name);
    else element.setAttribute(name, attribute);
  };
}

/** Replaces an animated image by its first frame, which is what a canvas draws. @param {HTMLImageElement} image */
function freeze(image) {
  const canvas = Object.assign(document.createElement("canvas"), { width: image.naturalWidth, height: image.naturalHeight });
  try {
    canvas.getContext("2d")?.drawImage(image, 0, 0);
    Object.assign(image, { src: canvas.toDataURL(), srcset: "" });
  } catch {
    // An image from another origin cannot be read. It can still be masked.
  }
}
