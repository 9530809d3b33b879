import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { graphOf, pointAt, ROW_HEIGHT } from "./browser.mjs";

export const PATIENCE_MS = 60_000;

/** Tries until the assertions pass, since a page fills in by itself. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS / 2; ; await setTimeout(30)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export const says = (locator, pattern) =>
  eventually(async () => assert.match((await locator.innerText()).replace(/\s+/g, " "), pattern));

export function rowsOf(page, table) {
  const cells = (rows) => rows.map((row) => [...row.cells].map((cell) => cell.innerText.replace(/\s+/g, " ").trim()));
  return page.getByRole("table", { name: table, exact: true }).locator("tbody tr").evaluateAll(cells);
}

export const hasRows = (page, table, rows) => eventually(async () => assert.deepEqual(await rowsOf(page, table), rows));

export const press = (scope, name) => scope.getByRole("button", { name, exact: typeof name === "string" }).click();

export async function pick(scope, label, text) {
  await press(scope, new RegExp(`^${label}`));
  await scope.getByRole("combobox").fill(text);
  await scope.getByRole("option").first().filter({ hasNotText: "as typed" }).waitFor();
  await scope.getByRole("combobox").press("Enter");
  await scope.getByRole("combobox").waitFor({ state: "detached" });
}

export const frameSays = (page, depth, share, pattern) =>
  eventually(async () => {
    await page.mouse.move(...(await pointAt(page, depth, share)));
    assert.match((await page.getByRole("tooltip").allInnerTexts()).join().replace(/\s+/g, " "), pattern);
  });

/** Places within the graph are found from its own corner, since what loads above it may yet move it. */
export async function clickFrame(page, depth, share) {
  const { width } = await graphOf(page).boundingBox();
  await graphOf(page).click({ position: { x: share * width, y: (depth + 0.5) * ROW_HEIGHT } });
}

/** The painted red, green and blue, below a frame's text. */
export function colourAt(page, depth, share) {
  const read = (canvas, [share, y]) => [...canvas.getContext("2d").getImageData(share * canvas.width, y, 1, 1).data];
  return eventually(async () => {
    const point = [share, (depth + 1) * ROW_HEIGHT - 3];
    const [red, green, blue, opacity] = await graphOf(page).locator("canvas").evaluate(read, point);
    assert.equal(opacity, 255, "whether it is painted");
    return [red, green, blue];
  });
}

/** A dialog stays open until all that is on show has loaded again, which may be after its effect shows. */
export async function confirm(page, verb) {
  await press(page.getByRole("dialog"), verb);
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

export async function exported(page, item) {
  await press(page, "Export");
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, item)]);
  return readFileSync(await download.path());
}

export const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());
