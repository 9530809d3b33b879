import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { anneal, facts, graphOf } from "./browser.mjs";
import {
  clickFrame,
  clipboard,
  colourAt,
  eventually,
  exported,
  frameSays,
  hasRows,
  pick,
  press,
  rowsOf,
  says,
} from "./helpers.mjs";

const WEB1 = "/flame?service=known&host=web1";
const footerOf = (page) => page.locator(".explorer footer");

export const flameCases = {
  async "sampled stacks agree with the command's, down to the source line"(page) {
    const build = JSON.parse(anneal("status", "shop", "--json")).builds[1].build_id;
    const stacks = anneal("stacks", "--service", "shop", "--build-id", build).trim().split("\n");
    const weight = (text) =>
      stacks.filter((line) => line.includes(text)).reduce((sum, line) => sum + Number(line.split(" ").pop()), 0);
    // Divided first, as on the page: the other order rounds some shares, such as 23 in 80, the other way.
    const share = (text) => `${((weight(text) / weight("")) * 100).toFixed(1)}%`;

    await page.goto("/flame");
    await pick(page, "Service", "shop");
    await pick(page, "Build", build.slice(0, 8));
    await eventually(async () =>
      assert.deepEqual((await rowsOf(page, "functions"))[0], ["add_tax", share("add_tax "), share("add_tax")]),
    );
    await press(page, "price_item");
    const callers = ["check_out", "browse"].map((name) => [name, share(`${name};price_item`)]);
    await eventually(async () => assert.deepEqual((await rowsOf(page, "callers")).slice(0, 2), callers));

    await press(page, "All functions");
    await press(page, "Hot lines");
    await says(page.getByRole("table", { name: "lines" }), /shop\.c ?:\d+ add_tax/);
    const hottest = /^shop\.c ?:(\d+) add_tax$/.exec((await rowsOf(page, "lines"))[0][0])[1];
    assert.match(readFileSync(facts.source, "utf8").split("\n")[hottest - 1], /i < rounds|result \* 7/);
  },

  async "Python, kernel and native frames are told apart"(page) {
    await page.goto("/flame?service=tally&search=tally");
    await says(page.getByRole("list", { name: "Colours" }), /Python/);
    await says(page.getByRole("table", { name: "functions" }), /tally/);
    await page.goto(WEB1);
    const [native, kernel] = [await colourAt(page, 3, 0.65), await colourAt(page, 4, 0.65)];
    assert.ok(native[0] > native[2] && kernel[2] > kernel[0], `${native} and ${kernel}`);
    await press(page, "Native");
    await frameSays(page, 1, 0.05, /^vfs_read .*Total 10.00%/);
    await frameSays(page, 0, 0.5, /^all .*Total 100.00% 10 s Self 90.00%/);
  },

  async "a zoom has a URL, and the back button undoes it"(page) {
    await page.goto(WEB1);
    await frameSays(page, 2, 0.3, /^parse .*Total 60.00% 6 s/);
    await frameSays(page, 2, 0.9, /^render .*Total 40.00% 4 s Self 30.00% 3 s/);
    await clickFrame(page, 2, 0.9);
    await frameSays(page, 4, 0.2, /^vfs_read Kernel/);
    await page.reload();
    await frameSays(page, 2, 0.1, /^render /);
    await page.goBack();
    await frameSays(page, 2, 0.1, /^parse /);
  },

  async "the keyboard reaches every frame and the search"(page) {
    await page.goto(WEB1);
    await graphOf(page).focus();
    for (const key of ["ArrowDown", "ArrowDown", "ArrowRight"]) await page.keyboard.press(key);
    await says(page.getByRole("tooltip"), /^render /);
    await page.keyboard.press("Enter");
    await hasRows(page, "callees", [["read", "10.0%"]]);
    await page.keyboard.press("Escape");
    await page.waitForURL((url) => url.href.endsWith(WEB1));

    await page.keyboard.press("/");
    await page.keyboard.type("READ");
    await says(page.getByRole("status"), /^70.0% in 2 functions/);
    await page.getByRole("searchbox").fill("/^re/");
    await says(page.getByRole("status"), /^100.0% in 2 functions/);
    await page.getByRole("searchbox").fill("/(/");
    await says(page.getByRole("complementary"), /No function matches/);
  },

  async "callers and callees count a stack once under recursion"(page) {
    await page.goto("/flame?service=recursive");
    await hasRows(page, "functions", [
      ["c", "100.0%", "100.0%"],
      ["a", "0.0%", "100.0%"],
      ["b", "0.0%", "75.0%"],
    ]);
    await press(page, "a");
    await hasRows(page, "callers", [["b", "75.0%"]]);
    await hasRows(page, "callees", [
      ["b", "75.0%"],
      ["c", "25.0%"],
    ]);
    await page.goto(`${WEB1}&function=read`);
    await press(page, "Callers");
    await frameSays(page, 1, 0.5, /^parse .*60.00%/);
    await frameSays(page, 1, 0.9, /^render .*10.00%/);
    await press(page, "Callees");
    await frameSays(page, 1, 0.1, /^vfs_read .*10.00%/);
  },

  async "hosts and periods compare"(page) {
    const changes = [
      ["render", "−50.0 pp 30.0%", "−40.0 pp 40.0%"],
      ["read", "+40.0 pp 60.0%", "+50.0 pp 70.0%"],
    ];
    const check = () =>
      eventually(async () => assert.deepEqual((await rowsOf(page, "functions")).slice(0, 2), changes));
    await page.goto(WEB1);
    await press(page, "Compare");
    await pick(page.getByRole("group", { name: "Compared with" }), "Host", "web2");
    await check();
    const [shrank, grew] = [await colourAt(page, 2, 0.3), await colourAt(page, 2, 0.9)];
    assert.ok(shrank[2] > shrank[0] + 50 && grew[0] > grew[2] + 50, `${shrank} and ${grew}`);

    await page.goto("/flame?service=known&since=30m&base=");
    await page.getByRole("figure").waitFor();
    await press(page.getByRole("group", { name: "Compared with" }), /^Time/);
    await press(page, "The period before");
    await check();
  },

  async "labels, counters and dragging over the time line select"(page) {
    await page.goto("/flame?service=known&since=1h");
    await says(footerOf(page), /^20 s CPU time/);
    const box = await page.locator(".u-over").boundingBox();
    await page.mouse.move(box.x + 0.1 * box.width, box.y + 20);
    await page.mouse.down();
    await page.mouse.move(box.x + 0.6 * box.width, box.y + 20, { steps: 3 });
    await page.mouse.up();
    await frameSays(page, 2, 0.1, /^render .*80.00% 8 s/);

    await page.goto("/flame?service=known");
    await pick(page, "Label", "zone=web1");
    await frameSays(page, 2, 0.1, /^parse .*60.00% 6 s/);
    await press(page, "zone web1,a");
    await pick(page, "Show", "page-faults");
    await says(footerOf(page), /^1.5K page-faults/);
  },

  async "the time line keeps to the chosen build"(page) {
    const build = JSON.parse(anneal("status", "shop", "--json")).builds[1].build_id;
    const asked = page.waitForResponse(new RegExp(`stacks/timeline.*${build}`));
    await page.goto(`/flame?service=shop&build_id=${build}`);
    const { weights } = await (await asked).json();
    const stacks = anneal("stacks", "--service", "shop", "--build-id", build).trim().split("\n");
    const sum = (values) => values.reduce((total, value) => total + Number(value), 0);
    assert.equal(sum(weights), sum(stacks.map((line) => line.split(" ").pop())));
  },

  async "a host's telemetry shares the time line, and a copied link keeps its period"(page) {
    await page.goto(`${WEB1}&since=15m&search=parse`);
    await says(page.getByRole("figure"), /Cores ?Host busy ?IPC/);
    await press(page, "Copy link");
    const link = await eventually(async () => new URL(await clipboard(page)));
    assert.equal(link.searchParams.get("until") - link.searchParams.get("since"), 900);
    await page.goto(link.href);
    await says(page.getByRole("status").filter({ hasText: "function" }), /^60.0% in 1 function/);
  },

  async "every export downloads"(page) {
    await page.goto(WEB1);
    assert.equal(
      String(await exported(page, "Folded stacks")),
      anneal("stacks", "--service", "known", "--host", "web1"),
    );
    assert.match(String(await exported(page, "Flame graph (SVG)")), /^<\?xml.*vfs_read/s);
    assert.match(String(gunzipSync(await exported(page, "pprof"))), /vfs_read/);
    assert.match(String(await exported(page, "Functions (CSV)")), /^"read","native","",6000000000,7000000000\r$/m);
    assert.match(String(await exported(page, "Lines (CSV)")), /function,kind,file,line,/);
  },

  async "markup and formulas in names stay text"(page) {
    await page.goto("/flame");
    await pick(page, "Service", "<img");
    await pick(page, "Host", "<img");
    await pick(page, "Label", "<img");
    await hasRows(page, "functions", [
      [facts.formula, "100.0%", "100.0%"],
      [facts.markup, "0.0%", "100.0%"],
    ]);
    await frameSays(page, 1, 0.5, /^<img src=x onerror=/);
    assert.match(String(await exported(page, "Functions (CSV)")), /^"'=HYPERLINK\(""a"";""b""\)"/m);
    assert.equal(await page.locator("main img").count(), 0);
    assert.equal(await page.title(), `${facts.markup} · Flame graph · Anneal`);
  },
};
