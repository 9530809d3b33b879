import assert from "node:assert/strict";
import { facts } from "./browser.mjs";
import { eventually, hasRows, press, rowsOf, says } from "./helpers.mjs";

async function startJob(page, seconds) {
  await page.goto(`/host?name=${facts.host}`);
  await press(page, "Profile now");
  await page.getByLabel("Services").fill("tally");
  await page.getByLabel("Seconds").fill(seconds);
  await page.getByLabel("Wall time").check();
  await press(page, "Start");
}

export const hostCases = {
  async "hosts show their heartbeat, branch source, overhead and errors"(page) {
    await page.goto("/hosts");
    const rowOf = async (host) => (await rowsOf(page, "hosts")).find(([name]) => name === host).join("|");
    await eventually(async () =>
      assert.match(
        await rowOf(facts.host),
        /\|Sampling\|(just now|\d+ seconds ago)\|(Look-ahead|Hardware)\|<?[\d.]+%\|[\d.]+ MB\|\d+%/,
      ),
    );
    assert.ok((await rowOf(facts.markup)).endsWith(`|${facts.markup}`));
    await page.getByRole("link", { name: facts.markup }).click();
    assert.equal(await page.getByRole("alert").innerText(), facts.markup);
    await page.goto(`/host?name=${facts.host}`);
    await says(page.getByRole("figure", { name: "CPU" }), /Host busy/);
  },

  async "a job is started, followed to its stacks, and cancelled"(page) {
    await startJob(page, "1");
    await says(page.locator(".page > header"), /^Job \d+ Done/);
    assert.deepEqual((await rowsOf(page, "progress"))[0].slice(0, 4), [facts.host, "Done", "1 of 1 s", "99 Hz"]);
    await page.getByRole("link", { name: "Wall time" }).click();
    await says(page.locator(".explorer footer"), /Wall time/);

    await startJob(page, "600");
    await press(page, "Cancel the job");
    await says(page.locator(".page > header"), /Cancelled/);
  },

  async "a job that is refused says why"(page) {
    await page.goto("/hosts?profile=1&search=nowhere");
    await press(page, "Start");
    await says(page.getByRole("dialog").getByRole("alert"), /selects nothing/);
    await page.getByRole("dialog").getByLabel("Hosts").fill("nowhere");
    await press(page, "Start");
    await says(page.getByRole("dialog").getByRole("alert"), /'nowhere' is sending no heartbeats/);
    await page.keyboard.press("Escape");
    await says(page.getByRole("region", { name: "Samplers" }), /No host matches/);
    await hasRows(page, "hosts", []);
  },
};
