// Prints the milliseconds of each round, for the benchmarks of the pages. Each time ends once the frame that shows it has been drawn.
import { facts, graphOf, launch, newPage, pointAt, signIn } from "../web/browser.mjs";

/** Runs in the page, ahead of its own script. */
function watch() {
  const afterFrame = (resolve) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  window.whenShown = (selector) =>
    new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        if (!document.querySelector(selector)) return;
        observer.disconnect();
        afterFrame(resolve);
      });
      observer.observe(document, { subtree: true, childList: true, attributes: true });
    });
  window.timeNextClick = () => {
    window.clickTime = new Promise((resolve) => {
      const start = ({ timeStamp }) =>
        new PerformanceObserver(() => afterFrame((now) => resolve(now - timeStamp))).observe({ type: "mark" });
      addEventListener("click", start, { once: true, capture: true });
    });
  };
}

const browser = await launch();
const first = await newPage(browser);
await signIn(first);
const storageState = await first.context().storageState();
await first.close();

const times = {};
const note = (what, time) => (times[what] ??= []).push(time);

/** From the start of navigation, with an empty cache. */
async function visit(what, path, selector) {
  const page = await newPage(browser, { storageState });
  await page.addInitScript(`(${watch})(); window.shown = whenShown(${JSON.stringify(selector)})`);
  await page.goto(path, { waitUntil: "commit" });
  note(what, await page.evaluate(() => window.shown));
  return page;
}

async function click(page, what, depth, share) {
  const point = await pointAt(page, depth, share);
  await page.evaluate(() => window.timeNextClick());
  await page.mouse.click(...point);
  note(what, await page.evaluate(() => window.clickTime));
}

for (let round = 0; round < facts.rounds; round++) {
  for (const [name, path, selector] of facts.views) await (await visit(name, path, selector)).context().close();
  for (const nodes of facts.sizes) {
    const size = `${nodes.toLocaleString("en-US")} nodes`;
    const page = await visit(`${size}: first view`, `/flame?service=nodes${nodes}`, ".graph canvas[width]");
    await graphOf(page).waitFor();
    for (const [depth, share] of [
      [2, 0.01],
      [4, 0.01],
      [1, 0.5],
      [2, 0.3],
      [0, 0.5],
    ])
      await click(page, `${size}: zoom`, depth, share);
    await page.context().close();
  }
}
await browser.close();
console.log(JSON.stringify(times));
