import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli, example, scratch } from "../support/files.js";
import { drop, part, paste, press, textOf, view } from "./pages.js";

const [profile, log, dump] = ["unet-oom.xplane.pb.gz", "unet-oom.log", "unet-oom.dump.pb"].map(example);
const UNET = [profile, "--oom", log];
const drawn = (page) => page.locator(".map[data-drawn=true]").first();
const csv = (text) => join(scratch({ "t.csv": text }), "t.csv");

async function downloaded(page) {
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download dump")]);
  return readFileSync(await download.path());
}

test("a dropped profile and log give the verdict, the advice and what is in the way", async () => {
  const page = await view();
  await drop(page, { "run.log": readFileSync(log), profile: readFileSync(profile) });
  await textOf(part(page, "Verdict")).toMatch(/^Fragmentation.*Fix: a limit of 162 MiB/);
  await textOf(part(page, "Moment")).toMatch(
    /After 17,009 events.*The request 36 MiB Largest free chunk 33.5 MiB.*In the way: 6 chunks/,
  );
});

test("a pasted log opens at its moment, and a bad file leaves it there", async () => {
  const page = await view();
  await paste(page, readFileSync(log, "utf8"));
  await textOf(part(page, "Verdict")).toContain("Free 53.29 MiB");
  await drop(page, { "notes.txt": "nothing here" });
  await textOf(page.getByRole("alert")).toMatch(/notes.txt: .*no out-of-memory report/);
  await page.getByLabel("Report").selectOption("1");
  await textOf(part(page, "Verdict")).toContain("Free 88.54 MiB");
});

test("a dump takes its request and limit, and downloads as it came", async () => {
  const page = await view([dump, "--request", "36MiB"]);
  await page.getByLabel("Limit").fill("156M");
  await page.keyboard.press("Enter");
  await textOf(part(page, "Verdict")).toMatch(/^Fragmentation/);
  expect((await downloaded(page)).equals(readFileSync(dump))).toBe(true);
});

test.each([0, 1, 2, 3, 4, 5])("example %i opens", async (index) => {
  const page = await view();
  await page.locator(".examples button").nth(index).click();
  await textOf(part(page, "Moment")).toContain("Holders");
});

test("hovering and selecting tell an allocation's facts, and searching counts matches", async () => {
  const page = await view([
    csv("event,id,bytes,op,shape\nalloc,a,3000,conv,[750]\nalloc,b,0,,\nalloc,c,0,,\nfree,a,,,\n"),
    "--limit",
    "4096",
  ]);
  await drawn(page).hover();
  await textOf(page.getByRole("tooltip")).toBe(
    "conv Tensor [750] Requested 3,000 bytes Chunk 4 KiB Padding 1.07 KiB Address 0x7f0000000000 Lifetime event 0 to 3",
  );
  await drawn(page).click();
  await textOf(page.getByLabel("Selected allocation")).toContain("conv");
  await page.getByLabel("Find an op").fill("CON");
  await textOf(part(page, "Timeline")).toContain("1 found");
});

test("any moment can be reached by slider or key, and downloads as the command line writes it", async () => {
  const page = await view(UNET);
  await page.getByLabel("Moment, in events").fill("16900");
  await page.keyboard.press("ArrowRight");
  await textOf(part(page, "Moment")).toContain("After 16,901 events");
  const { bytes } = cli(["replay", ...UNET, "--until", "16901", "--dump", "-"]);
  expect((await downloaded(page)).equals(bytes)).toBe(true);
  await page.getByLabel("Moment, in events").press("p");
  await textOf(part(page, "Moment")).toContain("In use 125.3 MiB");
  await press(page, "First failure");
  await press(page, "Explain this event");
  await textOf(part(page, "Moment")).toContain("The pool cannot grow");
});

test.each([
  ["random", "--events", "3000", "--growth", "--join-regions"],
  ["streams", "--events", "3000"],
  ["stack", "--events", "3000", "--live", "40", "--growth", "--limit", "60M", "--regions", "down"],
])("the bins of a moment of %s are those of its dump", async (...args) => {
  const page = await view(args, "#at=2500");
  const [{ bins }] = cli(["inspect", "-", "--json"], {
    input: cli(["run", ...args, "--until", "2500", "--dump", "-"]).bytes,
  }).json.reports;
  await page.locator(".bins").waitFor();
  const shown = await page
    .locator(".bins tbody tr")
    .evaluateAll((rows) => rows.map(({ cells }) => [cells[2].textContent, cells[3].textContent].map(Number)));
  expect(shown).toEqual(bins.map(({ chunks, chunksInUse }) => [chunksInUse, chunks - chunksInUse]));
});

test("a what-if runs beside the original, and a reload brings the view back", async () => {
  const page = await view(UNET);
  await textOf(part(page, "What if")).toContain("Safe from 162 MiB");
  await page.getByLabel("Growth", { exact: true }).uncheck();
  await page.getByLabel("Moment, in events").fill("17000");
  await page.locator("[data-run=whatIf] [data-drawn=true]").hover();
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -200);
  await page.keyboard.up("Control");
  await page.waitForURL(/whatif=.*time=/);
  const url = page.url();
  await page.reload();
  await textOf(part(page, "Timeline")).toMatch(/Original: Fragmentation.*2 failures.*What if: It gets past/);
  await textOf(part(page, "Moment")).toContain("What if: after 17,000 events");
  expect(page.url()).toBe(url);
  const { bytes } = cli(["replay", ...UNET, "--no-growth", "--until", "17000", "--dump", "-"]);
  expect((await downloaded(page)).equals(bytes)).toBe(true);
});

test("a spike of one event among 200,000 shows in the map and in the curves", async () => {
  const quiet = "alloc,a,256\nfree,a,\n".repeat(50_000);
  const page = await view([
    csv(`event,id,bytes\n${quiet}alloc,big,1000000\nfree,big,\n${quiet}`),
    "--limit",
    "1MiB",
  ]);
  await drawn(page).waitFor();
  const marksNearTop = (canvas) => {
    const { data } = canvas.getContext("2d").getImageData(canvas.width / 2, canvas.height * 0.35, 60, 1);
    return data.some((value, at) => at % 4 === 0 && value < 200);
  };
  expect([
    await drawn(page).evaluate(marksNearTop),
    await page.locator(".curves").evaluate(marksNearTop),
  ]).toEqual([true, true]);
});

test("names stay text, embedded or dropped", async () => {
  const hostile = "</script><img src=x onerror=alert(1)><!--$&";
  const content = `# allocator=${hostile}\nevent,id,bytes,op\nalloc,a,1000,${hostile}\n`;
  const name = "<img src=x onerror=alert(2)>.csv";
  const page = await view([join(scratch({ [name]: content }), name)]);
  await textOf(page.locator("main")).toMatch(
    /alert\(2\)>.csv .*<\/script><img.*Holders.*<\/script><img src=x/,
  );
  await drop(page, { [hostile]: content });
  await textOf(page.locator(".inputs li b").last()).toBe(hostile);
  await textOf(page.getByRole("table", { name: "Holders", exact: true })).toContain(hostile);
  expect(await page.locator("img").count()).toBe(0);
});

test("a damaged fragment is put right, and a phone's width needs no sideways scrolling", async () => {
  const page = await view(UNET, "#at=1e99&time=9_x&space=-5_1e300&whatif=limit:lots&item=7&colour=x", {
    viewport: { width: 360, height: 700 },
  });
  await textOf(part(page, "Moment")).toContain("After 17,203 events");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
});
