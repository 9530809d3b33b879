// Runs every case. Each also fails if a script throws, the content policy is broken, or anything loads from elsewhere.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { binaryCases } from "./binary_cases.mjs";
import { facts, launch, newPage, SERVER, signIn } from "./browser.mjs";
import { flameCases } from "./flame_cases.mjs";
import { PATIENCE_MS } from "./helpers.mjs";
import { hostCases } from "./host_cases.mjs";
import { shellCases } from "./shell_cases.mjs";

describe("the pages", () => {
  let browser, admin;
  let faults = [];

  async function open(options) {
    const page = await newPage(browser, options);
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => {
      if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
        faults.push(message.text());
    });
    page.on("request", (request) => {
      if (![SERVER, facts.empty.url].includes(new URL(request.url()).origin)) faults.push(request.url());
    });
    return page;
  }

  before(async () => {
    browser = await launch();
    admin = await open();
    await signIn(admin);
  });
  after(() => browser.close());

  const cases = Object.entries({ ...flameCases, ...hostCases, ...binaryCases, ...shellCases });
  for (const [title, run] of cases.filter(([title]) => title.match(process.env.TEST_CASES ?? ""))) {
    it(title, async () => {
      faults = [];
      await admin.mouse.move(0, 0);
      await run(admin, open);
      assert.deepEqual(faults, []);
      for (const context of browser.contexts()) if (context !== admin.context()) await context.close();
    });
  }
});
