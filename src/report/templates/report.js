// @ts-check
"use strict";

/** @param {string} selector @param {ParentNode} [scope] @returns {HTMLElement[]} */
const all = (selector, scope = document) => Array.from(scope.querySelectorAll(selector));

const tests = all(".test");
const filters = all("[data-filter]");
const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const nothing = /** @type {HTMLElement} */ (document.getElementById("nothing"));

/** Shows the tests of one group, or of all, that hold every word of the search.
 * @param {string} group @returns {void} */
function show(group) {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const filter of filters) {
    filter.setAttribute("aria-pressed", String(filter.dataset.filter === group));
  }
  for (const test of tests) {
    const text = words.length ? (test.textContent ?? "").toLowerCase() : "";
    const inGroup = !group || test.classList.contains(group);
    test.hidden = !inGroup || !words.every((word) => text.includes(word));
  }
  nothing.hidden = tests.some((test) => !test.hidden);
}

/** Opens the test that a link points to, even if a filter hides it.
 * @param {string} hash @returns {void} */
function reveal(hash) {
  const test = document.getElementById(hash.slice(1));
  if (!test) return;
  if (test.hidden) {
    search.value = "";
    show("");
  }
  test.setAttribute("open", "");
  test.scrollIntoView();
}

for (const filter of filters) {
  filter.addEventListener("click", () => show(filter.dataset.filter ?? ""));
}
search.addEventListener("input", () => show(all("nav [aria-pressed=true]")[0].dataset.filter ?? ""));
document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLAnchorElement) reveal(target.hash);
});
for (const viewer of all(".viewer")) {
  const buttons = all("button", viewer);
  for (const button of buttons) {
    button.addEventListener("click", () => {
      viewer.dataset.view = button.dataset.view;
      buttons.forEach((other) => other.setAttribute("aria-pressed", String(other === button)));
    });
  }
  const slider = viewer.querySelector("input");
  slider?.addEventListener("input", () => viewer.style.setProperty("--split", `${slider.value}%`));
}
for (const button of all("[data-copy]")) {
  button.addEventListener("click", () => {
    // The selection is the fallback, where a page may not use the clipboard.
    getSelection()?.selectAllChildren(button.previousElementSibling ?? button);
    navigator.clipboard?.writeText(String(getSelection())).then(() => (button.textContent = "Copied"), () => {});
  });
}
for (const time of all("time")) {
  time.textContent = new Date(time.textContent ?? "").toLocaleString();
}
reveal(location.hash);
