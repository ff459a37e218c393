/**
 * Runs in a page that has loaded and has axe-core. Times are milliseconds; null where the
 * browser does not tell.
 * @returns {Promise<string>}
 */
async function measure() {
  /** @param {string} type @returns {(PerformanceEntry & {value: number})[] | null} */
  const entries = (type) => {
    if (!PerformanceObserver.supportedEntryTypes.includes(type)) return null;
    const observer = new PerformanceObserver(() => {});
    observer.observe({ type, buffered: true });
    return /** @type {(PerformanceEntry & {value: number})[]} */ (observer.takeRecords());
  };
  // The worst burst of shifts, where a burst ends at a gap of a second or after five.
  let [cls, burst, first, last] = [0, 0, 0, -Infinity];
  const shifts = entries("layout-shift");
  for (const { startTime, value } of shifts ?? []) {
    if (startTime - last > 1000 || startTime - first > 5000) [burst, first] = [0, startTime];
    [burst, last] = [burst + value, startTime];
    cls = Math.max(cls, burst);
  }
  const fcp = performance.getEntriesByName("first-contentful-paint")[0]?.startTime ?? null;
  const lcp = entries("largest-contentful-paint")?.at(-1)?.startTime ?? null;
  const tasks = entries("longtask");
  const tti = tasks && Math.max(fcp ?? 0, ...tasks.map((task) => task.startTime + task.duration));

  /** @type {{violations: {id: string, impact: string, help: string, nodes: {target: string[]}[]}[]}} */
  const { violations } = await Reflect.get(window, "axe").run(document, {
    runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"],
  });
  const faults = violations.map(({ id, impact, help, nodes }) => ({ id, impact, help, at: String(nodes[0]?.target) }));
  return JSON.stringify({ cls: shifts && cls, fcp, lcp, tti, faults });
}
