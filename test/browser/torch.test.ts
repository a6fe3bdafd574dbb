import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli, example, fixture, scratch } from "../support/files.js";
import { drop, part, paste, press, textOf, view } from "./pages.js";

const SNAPSHOT = example("torch-oom/profiles/pytorch-29067/end.pickle.gz");
const type = async (page, label, text) => {
  await page.getByLabel(label, { exact: true }).fill(text);
  await page.keyboard.press("Enter");
};

test("the example's what-if has PyTorch's settings, and a link keeps them", async () => {
  const page = await view();
  await press(page, /A PyTorch job that fragments/);
  await textOf(part(page, "Verdict")).toContain("expandable_segments:True");
  await textOf(part(page, "What if").locator(".controls")).toBe("Limit Settings Memory fraction Reset");
  await type(page, "Settings", "no_such_key:1");
  await textOf(page.getByRole("alert")).toContain("no_such_key");
  await type(page, "Settings", "expandable_segments:True,roundup_power2_divisions:[1:1,>:1]");
  await textOf(page.locator("[data-run=whatIf] h3")).toContain("It gets past the recorded failure");
  await page.waitForURL(/whatif=/);
  await page.reload();
  await textOf(page.locator("[data-run=whatIf] .note").first()).toContain("[1:1,>:1]");
  expect(await page.getByRole("button", { name: "Explain this event" }).count()).toBe(0);
});

test.each(["dropped", "embedded"])("a click on a block of a %s snapshot gives its stack", async (how) => {
  const page = await view(how === "embedded" ? [SNAPSHOT] : []);
  if (how === "dropped") await drop(page, { "end.pickle.gz": readFileSync(SNAPSHOT) });
  await textOf(part(page, "Moment")).toMatch(/Allocated 1\.761 GiB Reserved 2\.145 GiB/);
  // The top of the small segments holds the model's first weights.
  await page.locator("canvas.pool").last().focus();
  await page.keyboard.press("Home");
  await page.keyboard.press("Enter");
  await textOf(part(page, "Selected block").getByRole("list")).toMatch(/^job:\d+ .*\(job\.py:\d+\)$/);
  await page
    .locator("canvas.pool")
    .first()
    .click({ position: { x: 100, y: 12 } });
  await textOf(part(page, "Selected block")).toContain("(backward pass)");
});

test("size classes, streams, holes and pending blocks are drawn apart", async () => {
  const rows = [
    "alloc,a,20MiB,0",
    "alloc,b,40MiB,0",
    "alloc,c,20MiB,0",
    "alloc,s,512,1",
    "free,b,,",
    "empty_cache,,,",
    "retire,c,,",
  ];
  const csv = ["# alloc_conf=expandable_segments:True", "event,id,bytes,stream", ...rows].join("\n");
  const page = await view([join(scratch({ "t.csv": csv }), "t.csv")], "#at=7");
  await textOf(part(page, "Moment")).toMatch(
    /Pending 20 MiB Reserved 42 MiB .*Large, stream 0: 20 MiB allocated of 40 MiB reserved.*Small, stream 1: 512 B allocated of 2 MiB.*pending: .*hole: /,
  );
});

test("a snapshot that does not replay is shown, and gets no what-if", async () => {
  const csv = "# framework=pytorch\nevent,id,bytes,address\nalloc,a,512,4096\nalloc,b,512,99840\n";
  const page = await view([join(scratch({ "t.csv": csv }), "t.csv")]);
  await textOf(part(page, "What if")).toContain("No other settings can be tried");
  await textOf(part(page, "Moment")).toContain("Allocated 1 KiB");
});

test("each message gets the command's verdict, and no fields to fill in", async () => {
  for (const name of readdirSync(fixture("pastes")).filter((each) => each.startsWith("torch-"))) {
    const path = fixture(`pastes/${name}`);
    const page = await view();
    await paste(page, readFileSync(path, "utf8"));
    const [{ headline, explanation }] = cli([path, "--json"]).json.reports;
    await textOf(part(page, "Verdict")).toContain(`${headline} ${explanation}`);
    expect(await page.getByLabel("Failed request").count()).toBe(0);
  }
});

test("the lesson on PyTorch can be stepped to its failure", async () => {
  const page = await view([], "#tab=learn&lesson=pytorch&decision=11");
  await textOf(part(page, "Lesson")).toContain("Out of memory, with 3.75 GiB reserved and idle");
  expect(await page.getByRole("button", { name: "Try it in the playground" }).count()).toBe(0);
});
