// Debian's Chromium, driven by the playwright-core that api/web/ installs.
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";

const { chromium } = createRequire(new URL("../../api/web/", import.meta.url))("playwright-core");

export const SERVER = process.env.ANNEAL_SERVER;
export const TOKEN = process.env.ANNEAL_TOKEN;
export const facts = JSON.parse(process.env.TEST_FACTS ?? "{}");

/** api/web/src/flame/layout.ts has the same. */
export const ROW_HEIGHT = 20;

export const anneal = (...words) => execFileSync("anneal", words, { encoding: "utf8", stdio: "pipe" });

export function launch() {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export async function newPage(browser, options = {}) {
  const usual = {
    baseURL: SERVER,
    viewport: { width: 1440, height: 900 },
    permissions: ["clipboard-read", "clipboard-write"],
  };
  return (await browser.newContext({ ...usual, ...options })).newPage();
}

export async function signIn(page, token = TOKEN, path = "/") {
  await page.goto(path);
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await page.getByRole("navigation").waitFor();
}

export const graphOf = (page) => page.locator(".explorer:not([aria-busy=true])").getByRole("application");

/** The point of the window at that depth of the graph, and that share of its width. */
export async function pointAt(page, depth, share) {
  const box = await graphOf(page).locator("canvas").boundingBox();
  const scrolled = await graphOf(page).evaluate((graph) => graph.scrollTop);
  return [box.x + share * box.width, box.y + (depth + 0.5) * ROW_HEIGHT - scrolled];
}
