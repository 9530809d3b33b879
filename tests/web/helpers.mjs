import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { graphOf, pointAt } from "./browser.mjs";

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

/** The painted red, green and blue, below a frame's text. */
export async function colourAt(page, depth, share) {
  const read = (canvas, point) => {
    const box = canvas.getBoundingClientRect();
    return [...canvas.getContext("2d").getImageData(point[0] - box.x, point[1] - box.y + 7, 1, 1).data].slice(0, 3);
  };
  return graphOf(page)
    .locator("canvas")
    .evaluate(read, await pointAt(page, depth, share));
}

export async function exported(page, item) {
  await press(page, "Export");
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, item)]);
  return readFileSync(await download.path());
}

export const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());
