import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { anneal, facts } from "./browser.mjs";
import { clipboard, confirm, eventually, press, rowsOf, says } from "./helpers.mjs";

const SHOP = "/binary?name=shop";
const status = () => JSON.parse(anneal("status", "shop", "--json"));
const versions = () => JSON.parse(anneal("versions", "shop", "--json")).lines[0].versions;

export const binaryCases = {
  async "the overview leads to a binary's gain, time line and samples"(page) {
    await page.goto("/");
    await says(page.getByRole("row", { name: /^shop/ }), /1.0-pgo .*(Current|Stale) .*20.0% faster PGO gain/);
    const saved = Number((await rowsOf(page, "binaries")).find(([name]) => name === "shop").at(-1));
    await says(page.getByRole("region", { name: "Where the samples went" }), /In registered builds [1-9]/);
    await page.getByRole("link", { name: "shop" }).first().click();
    await says(page.getByRole("group", { name: "PGO gain" }), /20.0% faster 95% interval \+19.\d% to \+20.\d%/);
    await eventually(async () => {
      // Both have two digits, and are means up to the moment at which they were asked for.
      const tile = await page.getByRole("group", { name: "Cores saved" }).locator("strong").innerText();
      assert.ok(Math.abs(tile / saved - 1) < 0.1, `${tile} and ${saved}`);
    });
    assert.deepEqual((await rowsOf(page, "gains"))[0].slice(0, 4), ["1.0-pgo", "1.0", "PGO gain", "20.0% faster"]);
    await says(page.locator(".evidence"), /Side by side: 4 hosts against 4 CPU model Zen .* 3.6 s → 3 s/);
    await says(page.getByRole("table", { name: "benchmarks" }), /20.0% faster/);

    const history = page.getByRole("figure", { name: /releases/ });
    const used = status().builds[0].profile.slice(0, 8);
    await eventually(async () =>
      assert.match(await history.textContent(), new RegExp(`no PGO.*${used}.*1.0-pgo.*with PGO`, "s")),
    );
    assert.equal(await history.locator("path").count(), 1);
    await says(page.getByRole("region", { name: "Where the samples went" }), /Used, in \d+ functions? [1-9]/);

    await page.getByRole("link", { name: "Compare their stacks" }).click();
    await says(page.getByRole("list", { name: "Colours" }), /Share grew Share shrank/);
  },

  async "a roll-back pins the older version, until it is unpinned"(page) {
    const oldest = versions().at(-1).digest;
    await page.goto(SHOP);
    await page.getByRole("button", { name: "What moved" }).first().click();
    await says(page.getByRole("region", { name: "Profile versions" }), /From \w{8} to \w{8} Function that moved/);
    await press(page.getByRole("row", { name: oldest.slice(0, 8) }).first(), "Roll back");
    await confirm(page, "Roll back");
    await says(page.locator(".page > header"), new RegExp(`Pinned to ${oldest.slice(0, 8)}`));
    assert.equal(status().served.version, oldest);
    await press(page, "Unpin");
    await confirm(page, "Unpin");
    await says(page.locator(".page > header"), /Serving/);
    assert.equal(status().served.is_pinned, false);
  },

  async "the copied command builds and registers a release"(page) {
    await page.goto(SHOP);
    const card = page.getByRole("region", { name: "Build with its profile" });
    // The button says so only for a moment, which a busy machine may miss.
    await eventually(async () => {
      await press(card, /^Cop/);
      assert.match(await card.innerText(), /Copied/);
    });
    const cwd = mkdtempSync(`${tmpdir()}/anneal-test-`);
    const env = { ...process.env, SOURCES: `-Os ${facts.source}`, RELEASE: "1.1" };
    const standIns = 'clang() { clang-19 "$@"; }; git() { echo decade; }';
    execFileSync("bash", ["-ec", `${standIns}\n${await clipboard(page)}`], { cwd, env, stdio: "pipe" });
    rmSync(cwd, { recursive: true });
    const { release, revision, profile, build_id } = status().builds[0];
    assert.deepEqual([release, revision], ["1.1", "decade"]);
    assert.ok(versions().some(({ digest }) => digest === profile));
    anneal("unregister", "shop", "--build-id", build_id);
  },
};
