import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli, example, fixture, scratch } from "../support/files.js";
import { drop, dropPaths, part, paste, press, textOf, view, visit } from "./pages.js";

const [profile, log, dump] = ["unet-oom.xplane.pb.gz", "unet-oom.log", "unet-oom.dump.pb"].map(example);
const otherDump = readFileSync(fixture("recordings/oom-mlp-fragmentation/dumps/000.pb"));
const typed = (page) => textOf(page.getByLabel("Operations so far"));
const lastInput = (page) => textOf(page.locator(".inputs li b").last());
const SCENARIO = "#tab=learn&lesson=playground&ops=a%3D1000+b%3D2000";

async function enter(page, label, text) {
  await page.getByLabel(label, { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

test.each(["Undo", "the browser's Back"])(
  "%s restores a scenario that was cleared or replaced",
  async (how) => {
    const page = await view([], SCENARIO);
    await press(page, "Clear");
    await typed(page).toBe("");
    await (how === "Undo" ? press(page, how) : page.goBack());
    await typed(page).toBe("a=1000 b=2000");
    await press(page, "2. Best fit");
    await press(page, "Try it in the playground");
    await typed(page).toContain("p=256");
    await (how === "Undo" ? press(page, how) : page.evaluate(() => history.go(-2)));
    await typed(page).toBe("a=1000 b=2000");
  },
);

test("Back returns from an example to the start, and Forward to the example", async () => {
  const page = await view();
  await page.locator(".examples button").nth(1).click();
  await textOf(part(page, "Verdict")).toMatch(/^Fragmentation/);
  await page.goBack();
  await textOf(page.locator("main")).toMatch(/^See where the memory went/);
  await page.goForward();
  await textOf(part(page, "Verdict")).toMatch(/^Fragmentation/);
});

test("a link to a dropped file waits for that file, and for no other", async () => {
  const first = await view();
  await drop(first, { "a.pb": readFileSync(profile) });
  await first.getByLabel("Moment, in events").fill("1234");
  await first.waitForURL(/at=1234/);
  const page = await visit(first.url());
  await textOf(page.locator("main")).toContain("Drop that file again");
  await drop(page, { "other.pb": readFileSync(example("leak.xplane.pb.gz")) });
  await textOf(part(page, "Leak")).toContain("keeps 1 MiB");
  await textOf(part(page, "Moment")).not.toContain("After 1,234 events");
  await drop(page, { "renamed.pb": readFileSync(profile) });
  await textOf(part(page, "Moment")).toContain("After 1,234 events");
});

test("so does a link that does not say which file it is for", async () => {
  const page = await view([], "#at=1234");
  await drop(page, { "a.pb": readFileSync(profile) });
  await textOf(part(page, "Moment")).toContain("After 1,234 events");
});

test("a reload shows the embedded dump with its own figures", async () => {
  const page = await view([dump, "--request", "36MiB", "--limit", "156MiB"]);
  await drop(page, { "other.pb": otherDump });
  await lastInput(page).toBe("other.pb");
  await enter(page, "Failed request", "256");
  await page.waitForURL(/request=256/);
  await page.reload();
  await textOf(part(page, "Verdict")).toMatch(/^Fragmentation.*Request 36 MiB/);
});

test("a what-if runs at the limit in its box, and refused text does not stay", async () => {
  const page = await view([example("unet.xplane.pb.gz"), "--limit", "124MiB"]);
  const limit = page.getByLabel("Limit", { exact: true });
  await page.getByLabel("Recorded").check();
  await page.getByLabel("Garbage collection").click();
  await textOf(page.locator("[data-run=whatIf] .note").first()).toContain("limit 124 MiB");
  for (const [button, shown] of [
    ["Reset", "124 MiB"],
    ["Reset", "124 MiB"],
    ["Safe from 162 MiB", "162 MiB"],
  ]) {
    await enter(page, "Limit", "abc");
    await page.getByRole("button", { name: button }).first().click();
    await expect.poll(() => limit.inputValue()).toBe(shown);
  }
});

test("a damaged link keeps its good operations", async () => {
  const page = await view([], `${SCENARIO}+c%3D`);
  await typed(page).toBe("a=1000 b=2000");
  await textOf(page.getByRole("alert")).toContain("left out");
});

test("a profiler's folder opens, and so does one that record wrote", async () => {
  const run = scratch({
    "stderr.log": readFileSync(log),
    "progress.txt": "tensorflow-1 written\njob exited 1\n",
  });
  const logs = join(run, "profiles/tensorflow-1");
  mkdirSync(join(logs, "plugins/profile/2026_01_01"), { recursive: true });
  cpSync(profile, join(logs, "plugins/profile/2026_01_01/host.xplane.pb"));
  writeFileSync(join(logs, "events.out.tfevents.1"), "not a profile");
  const page = await view();
  await dropPaths(page, logs);
  await textOf(part(page, "Verdict")).toMatch(/^No failure was recorded/);
  await dropPaths(page, run);
  await textOf(part(page, "Verdict")).toMatch(/^Fragmentation.*162 MiB/);
});

test("dumps have their own names in the picker, keep their own typed figures, and take a log's", async () => {
  const page = await view();
  await drop(page, { "000.pb": readFileSync(dump), "001.pb": otherDump });
  await textOf(page.getByLabel("Report")).toMatch(/000.pb.*001.pb/);
  await enter(page, "Failed request", "36MiB");
  await textOf(part(page, "Verdict")).toContain("Request 36 MiB");
  await page.getByLabel("Report").selectOption("1");
  await textOf(part(page, "Verdict")).toMatch(/^No verdict.*does not give the request/);
  await drop(page, { "run.log": readFileSync(log) });
  await lastInput(page).toBe("run.log");
  await page.getByLabel("Report").selectOption("0");
  await textOf(part(page, "Verdict")).toMatch(/^Fragmentation.*Limit 156 MiB/);
});

test("typed figures stay with their dump as inputs come and go, and after Back", async () => {
  const page = await view();
  const request = () =>
    expect.poll(() => page.getByLabel("Failed request").inputValue(), { timeout: 60_000 });
  await drop(page, { "a.pb": otherDump });
  await drop(page, { "b.pb": readFileSync(dump) });
  await textOf(part(page, "Verdict")).toContain("53.29 MiB");
  await enter(page, "Failed request", "36MiB");
  await press(page, "Remove a.pb");
  await textOf(part(page, "Inputs").getByRole("list")).toBe("b.pb ×");
  await request().toBe("36 MiB");
  await drop(page, { "a.pb": otherDump });
  await request().toBe("");
  await page.evaluate(() => history.go(-2));
  await textOf(part(page, "Inputs").getByRole("list")).toBe("a.pb × b.pb ×");
  await textOf(part(page, "Verdict")).toMatch(/Request 36 MiB.*Free 53.29 MiB/);
});

test("a link's figures go to no other dump when its files come in another order", async () => {
  const [first, files] = [await view(), { "a.pb": otherDump, "b.pb": readFileSync(dump) }];
  await drop(first, files);
  await enter(first, "Failed request", "36MiB");
  await first.waitForURL(/request=/);
  const [same, swapped] = [await visit(first.url()), await visit(first.url())];
  await drop(same, files);
  await textOf(part(same, "Verdict")).toContain("Request 36 MiB");
  await drop(swapped, { "b.pb": files["b.pb"], "a.pb": otherDump });
  await textOf(part(swapped, "Verdict")).toMatch(/^No verdict/);
  expect(swapped.url()).not.toContain("request=");
});

test("each paste is an input that can be removed, and one with no error is refused", async () => {
  const page = await view();
  await paste(page, readFileSync(fixture("pastes/onnx-limit.txt"), "utf8"));
  await part(page, "Verdict").waitFor();
  await paste(page, readFileSync(log, "utf8"));
  await textOf(part(page, "Verdict")).toContain("Free 53.29 MiB");
  expect(await page.getByLabel("Report").locator("option").count()).toBe(3);
  await paste(page, "Epoch 1/10");
  await textOf(page.getByRole("alert")).toContain("Paste 3");
  await press(page, "Remove Paste 2");
  await textOf(part(page, "Inputs").getByRole("list")).toBe("Paste 1 ×");
  await textOf(part(page, "Verdict")).not.toContain("53.29 MiB");
});

test("dark mode outlives a reload", async () => {
  const page = await view();
  await press(page, "Dark");
  await page.reload();
  expect(await page.evaluate(() => document.documentElement.style.colorScheme)).toBe("dark");
});

test("two profiles are compared, and predict a batch, as on the command line", async () => {
  const paths = [32, 16].map((size) => example(`autoencoder-${size}.xplane.pb.gz`));
  const page = await view(paths);
  const card = part(page, "Comparison");
  await textOf(card).toContain("fell by");
  await textOf(card).toContain(cli(["diff", ...paths, "--json"]).json.headline);
  await card.getByText("what batch fits?").click();
  for (const size of [16, 32]) await card.getByLabel(`Batch of autoencoder-${size}`).fill(String(size));
  await enter(page, "Memory", "1GiB");
  await textOf(card).toContain(
    cli(["batch", `16=${paths[1]}`, `32=${paths[0]}`, "--limit", "1GiB", "--json"]).json.headline,
  );
});

test("Undo follows the scenario that is on show, after Back and after a link", async () => {
  const page = await view([], SCENARIO);
  await press(page, "Clear");
  await page.goBack();
  await press(page, "Undo");
  await typed(page).toBe("a=1000");
  await page.evaluate(() => location.assign("#tab=learn&ops=x%3D1+y%3D2"));
  await typed(page).toBe("x=1 y=2");
  await press(page, "Undo");
  await typed(page).toBe("x=1");
});

test("Back and Forward in quick succession end on the right file", async () => {
  const page = await view();
  await drop(page, { "a.pb": readFileSync(profile) });
  await part(page, "Timeline").waitFor();
  await drop(page, { "run.log": readFileSync(log) });
  await lastInput(page).toBe("run.log");
  await page.goBack();
  await page.goForward();
  await expect.poll(() => page.workers().length, { timeout: 60_000 }).toBe(1);
  await textOf(part(page, "Verdict")).toContain("Free 53.29 MiB");
});

test("one click on Reset mends a limit that was mistyped and never entered", async () => {
  const page = await view([profile, log], "#whatif=limit:209715200&run=whatIf");
  const box = page.getByLabel("Limit", { exact: true });
  await page
    .getByRole("button", { name: /^Safe from/ })
    .first()
    .waitFor();
  await box.fill("abc");
  await page.getByRole("button", { name: "Reset" }).click({ delay: 200 });
  await expect.poll(() => box.inputValue()).toBe("156 MiB");
});

test("a setting that clashes with the playground's rules costs it no other", async () => {
  const page = await view([], `${SCENARIO}&with=limit:4096,rules:two-ended`);
  await page.getByLabel("Growth").check();
  await expect.poll(() => page.getByLabel("Rules").inputValue()).toBe("classic");
  expect(await page.getByLabel("Limit", { exact: true }).inputValue()).toBe("4 KiB");
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("an initial size gives way to a what-if that cannot have it", async () => {
  const cwd = scratch({ "t.csv": "event,id,bytes\nalloc,a,8MiB\n" });
  const flags = "--preset jax-two-ended-swapped --limit 40MiB --initial-size 32MiB".split(" ");
  const page = await view([join(cwd, "t.csv"), ...flags]);
  await press(page, "Safe from 8 MiB");
  await textOf(part(page, "What if")).toContain("served within 8 MiB");
  await page.getByLabel("Rules").selectOption("classic");
  await textOf(part(page, "What if")).toContain("regions up");
  expect(await page.getByRole("alert").count()).toBe(0);
});
