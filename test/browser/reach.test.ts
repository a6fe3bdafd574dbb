import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { expect, onTestFinished, test } from "vitest";
import { cli, example, scratch } from "../support/files.js";
import { part, press, textOf, view } from "./pages.js";

// Whether all that the page shows can be found, read and reached by keyboard.

const UNET = ["unet-oom.xplane.pb.gz", "unet-oom.log"].map(example);
const PHONE = { viewport: { width: 375, height: 700 } };
const focused = (page) =>
  expect.poll(() =>
    page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent),
  );

test("a search leads to each of its matches, wherever the view is", async () => {
  const page = await view(UNET);
  await page.getByLabel("Find an op").fill("  StatelessRandomUniformV2 ");
  await press(page, "Next match");
  await textOf(part(page, "Timeline")).toMatch(/ 1 of \d+ found/);
  await textOf(page.getByLabel("Selected allocation")).toContain("StatelessRandomUniformV2");
  await page.locator("[data-run] .outline").waitFor({ state: "attached" });
  await press(page, "Previous match");
  await textOf(part(page, "Timeline")).toMatch(/ (\d+) of \1 found/);
});

test("the keyboard selects an allocation and a chunk, and never loses the focus", async () => {
  const page = await view(UNET);
  await page.getByRole("button", { name: "Previous allocation" }).press("Enter");
  await textOf(page.getByLabel("Selected allocation")).toContain("Lifetime");
  await page.locator("canvas.pool").press("Home");
  await textOf(page.getByRole("tooltip")).toContain("Address");
  await press(page, "First failure");
  for (const name of ["Next of 2", "Reset"]) {
    await page.getByRole("button", { name }).press("Enter");
    await focused(page).toBe(name);
  }
});

test("Done moves the focus to the next lesson, and Run marks a mistyped operation", async () => {
  const page = await view([], "#tab=learn&decision=999");
  await page.getByRole("button", { name: /^Done/ }).press("Enter");
  await focused(page).toBe("Next");
  await press(page, "Playground");
  await page.getByLabel("Operations", { exact: true }).fill("a=1 oops b=2");
  await press(page, "Run");
  await focused(page).toBe("Operations");
  expect(
    await page.evaluate(() => [document.activeElement.selectionStart, document.activeElement.selectionEnd]),
  ).toEqual([4, 8]);
});

test("the wheel alone scrolls past the chart", async () => {
  const page = await view(UNET, "", { viewport: { width: 1280, height: 800 } });
  await page.locator(".map[data-drawn=true]").hover();
  const before = await page.evaluate(() => scrollY);
  await page.mouse.wheel(0, 200);
  await expect.poll(() => page.evaluate(() => scrollY)).toBeGreaterThan(before);
  expect(page.url()).not.toContain("time=");
});

test("the curves are scaled to what is used, and a long search can be cancelled", async () => {
  const page = await view(["streams"]);
  await textOf(part(page, "Timeline")).toContain("pool (up to 16 GiB, above the chart)");
  await press(page, "Plot the limits that fit and fail");
  await press(page, "Cancel the search");
  await expect.poll(() => page.workers().length).toBe(1);
  expect(await page.locator(".progress").count()).toBe(0);
});

test("an open explanation follows a change of the what-if", async () => {
  const page = await view(UNET);
  await press(page, "Explain this event");
  await textOf(part(page, "Moment")).toMatch(/Event 17,008, counted from 0.*It fails/);
  await page.getByLabel("Limit", { exact: true }).fill("1GiB");
  await page.keyboard.press("Enter");
  await textOf(part(page, "Moment")).toMatch(/^What if: .*counted from 0/);
  await textOf(part(page, "Moment")).not.toContain("It fails");
  await press(page, "Reset");
  await textOf(part(page, "Moment")).toMatch(/^After .*It fails/);
});

test.each([
  [UNET, "", ".name"],
  [[], "#tab=learn&lesson=streams&decision=999", ".chunk b"],
])("on a phone no name is cut short: %#", async (args, fragment, selector) => {
  const page = await view(args, fragment, { ...PHONE, reducedMotion: "reduce" });
  await page.locator(selector).first().waitFor();
  const cut = await page
    .locator(selector)
    .evaluateAll((all) =>
      all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.textContent),
    );
  expect(cut).toEqual([]);
});

test("the playground draws every chunk", async () => {
  const operations = Array.from({ length: 50 }, (_, index) => `a${index}%3D1`).join("+");
  const page = await view([], `#tab=learn&ops=${operations}`);
  await expect.poll(() => page.locator(".chunk").count()).toBe(51);
});

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core"), "utf8");
const SCREENS = [
  ["the start", "", ".examples"],
  ["a trace with a what-if", "#example=0&whatif=growth:false", "[data-run=whatIf] [data-drawn=true]"],
  ["a log", "#example=1", ".bins"],
  ["a dump", "#example=2", ".bins"],
  ["a leak", "#example=5", "[aria-label=Demand]"],
  ["a lesson", "#tab=learn&lesson=best-fit&decision=1", ".chunk"],
  ["the playground", "#tab=learn&ops=a%3D700+b%3D3000+-a", ".chunk"],
];

test.each(SCREENS.flatMap((screen) => ["light", "dark"].map((theme) => [theme, ...screen])))(
  "axe finds nothing serious in %s on %s",
  async (colorScheme, _, fragment, ready) => {
    const page = await view([], fragment, { colorScheme, reducedMotion: "reduce" });
    await page.locator(ready).first().waitFor();
    await page.evaluate(AXE);
    const { violations } = await page.evaluate(() => globalThis.axe.run({ preload: false }));
    const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
    expect(serious.map(({ id, nodes }) => [id, nodes[0].html, nodes[0].failureSummary])).toEqual([]);
  },
);

// Playwright drives only its own build of Firefox.
test("Firefox opens a trace, a log and a lesson", async () => {
  const path = join(scratch(), "page.html");
  cli(["view", "-o", path]);
  const firefox = await puppeteer.launch({
    browser: "firefox",
    executablePath: process.env.FIREFOX ?? "/usr/bin/firefox-esr",
  });
  onTestFinished(() => firefox.close());
  for (const [fragment, ready, text] of [
    ["#example=0", ".map[data-drawn=true]", "Address against time"],
    ["#example=1", ".bins", "53.29 MiB free"],
    ["#tab=learn&lesson=best-fit", ".chunk", "2. Best fit"],
  ]) {
    const page = await firefox.newPage();
    await page.goto(pathToFileURL(path) + fragment);
    await page.waitForSelector(ready);
    expect(await page.$eval("main", (main) => main.textContent)).toContain(text);
  }
});
