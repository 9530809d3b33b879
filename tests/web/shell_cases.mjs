import assert from "node:assert/strict";
import { facts, graphOf, signIn, TOKEN } from "./browser.mjs";
import { colourAt, eventually, press, says } from "./helpers.mjs";

const KNOWN = "/flame?service=known&host=web1";

export const shellCases = {
  async "signing in keeps the link and not the token, and signing out ends the session"(_admin, open) {
    const page = await open();
    await page.goto(KNOWN);
    await page.getByLabel("Token").fill("wrong");
    await press(page, "Sign in");
    await says(page.getByRole("alert"), /token/);
    await signIn(page, ` ${TOKEN} `, KNOWN);
    await graphOf(page).waitFor();
    const { cookies, origins } = await page.context().storageState();
    assert.deepEqual(
      cookies.map(({ httpOnly, sameSite }) => [httpOnly, sameSite]),
      [[true, "Strict"]],
    );
    assert.ok(!JSON.stringify([cookies, origins]).includes(TOKEN));
    assert.equal(
      await page.evaluate(async () => (await fetch("/v1/binaries/shop/pin", { method: "DELETE" })).status),
      401,
    );

    await press(page, "admin");
    await press(page, "Sign out");
    await page.getByLabel("Token").waitFor();
    assert.deepEqual(await page.context().cookies(), []);
    await page.evaluate(([{ name, value }]) => localStorage.setItem(name, value), origins[0].localStorage);
    await page.context().addCookies(cookies);
    await page.reload();
    await page.getByLabel("Token").waitFor();
  },

  async "the content policy stops markup from being written"(_admin, open) {
    const page = await open();
    page.removeAllListeners("console");
    await page.goto("/");
    await assert.rejects(
      page.evaluate(() => (document.body.innerHTML = "<b>")),
      /TrustedHTML/,
    );
  },

  async "a viewer is offered no changes, and a guest only its services"(_admin, open) {
    const page = await open();
    await signIn(page, facts.viewer, "/binary?name=shop");
    await page.getByRole("button", { name: "viewer" }).waitFor();
    await page.getByRole("table", { name: "versions" }).waitFor();
    assert.equal(await page.getByRole("button", { name: /Pin|Roll back/ }).count(), 0);

    await page.context().clearCookies();
    await signIn(page, facts.guest, "/flame");
    await graphOf(page).waitFor();
    await press(page, "Service known");
    assert.deepEqual(
      (await page.getByRole("option").allInnerTexts()).map((text) => text.trim()),
      ["All", "known"],
    );
  },

  async "an empty server says how to get data"(_admin, open) {
    const page = await open({ baseURL: facts.empty.url });
    await signIn(page, facts.empty.token);
    await says(
      page.getByRole("main"),
      new RegExp(`ANNEAL_SERVER=${facts.empty.url} .*anneal register .*anneal-sampler .*anneal pull`),
    );
    await page.getByRole("link", { name: "Flame graph" }).click();
    await says(page.getByRole("main"), /No stacks to show.*run anneal-sampler/);
    await page.getByRole("link", { name: "Hosts" }).click();
    await says(page.getByRole("main"), /No host has sent a heartbeat.*No jobs yet/);
  },

  async "loading and failing show, and a retry recovers"(page) {
    // The page also retries by itself, so every request fails until there has been a click.
    let release;
    const held = new Promise((resolve) => (release = resolve));
    await page.route("**/v1/stacks?*", async (route) => {
      await held;
      await ((await page.evaluate(() => globalThis.wasClicked)) ? route.continue() : route.abort());
    });
    await page.goto(KNOWN);
    await page.evaluate(() => addEventListener("click", () => (globalThis.wasClicked = true), { capture: true }));
    await page.getByRole("status", { name: "Loading" }).waitFor();
    release();
    await says(page.getByRole("alert"), /The server cannot be reached/);
    await press(page, "Try again");
    await graphOf(page).waitFor();
    await page.unrouteAll({ behavior: "wait" });
    await page.goto("/binary?name=shpo");
    await says(page.getByRole("alert"), /Did you mean 'shop'\?/);
    await page.goto("/flame?since=soon");
    await says(page.getByRole("alert"), /'soon' is not a time/);
  },

  async "themes follow the system and the switch, and no page overflows a phone"(admin, open) {
    const page = await open({
      colorScheme: "dark",
      viewport: { width: 375, height: 700 },
      storageState: await admin.context().storageState(),
    });
    const brightness = async () => Math.max(...(await colourAt(page, 1, 0.9)));
    const background = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
    await page.goto(KNOWN);
    assert.ok((await brightness()) < 180 && (await background()) < 40);
    await press(page, "Use the light theme");
    await eventually(async () => assert.ok((await brightness()) > 220 && (await background()) > 220));

    for (const path of ["/", "/binary?name=shop", `${KNOWN}&base=host%3Dweb2`, "/hosts", `/host?name=${facts.host}`]) {
      await page.goto(path);
      await page.locator("main table").first().waitFor();
      await eventually(async () =>
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375, path),
      );
    }
  },
};
