import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { example, fixture, scratch } from "../support/files.js";
import { drop, part, textOf, view } from "./pages.js";

const PHONE = { viewport: { width: 375, height: 700 } };
const UNET = ["unet-oom.xplane.pb.gz", "unet-oom.log"].map(example);

test.each([375, 1280])("the names in XLA's table of buffers have room at %i px", async (width) => {
  const page = await view([fixture("pastes/jax-peak-buffers.txt")], "", { viewport: { width, height: 800 } });
  const cells = part(page, "Verdict").locator("tbody td, tbody th");
  await cells.first().waitFor();
  const heights = await cells.evaluateAll((all) => all.map(({ offsetHeight }) => offsetHeight));
  expect(Math.max(...heights)).toBeLessThan(150);
});

test("on a phone, a way to run keeps its title beside the reason why it is closed", async () => {
  const page = await view(UNET, "", PHONE);
  const title = part(page, "What if").getByText("Preallocated", { exact: true });
  expect((await title.boundingBox()).height).toBeLessThan(30);
});

test("a name in backticks is shown as code", async () => {
  const page = await view([example("leak.xplane.pb.gz")]);
  await textOf(part(page, "Leak").locator("code")).toBe("sequential_1/head_1/BiasAdd");
  expect(await page.locator("main").innerText()).not.toContain("`");
});

test("on a phone, a tooltip stays on the screen and the slider covers nothing", async () => {
  const cwd = scratch({
    "t.csv": `event,id,bytes,op\nalloc,a,1024,${"a/long/name/".repeat(9)}\n${"alloc,b,1,\nfree,b,,\n".repeat(50)}`,
  });
  const page = await view([join(cwd, "t.csv"), "--limit", "1280"], "", PHONE);
  const map = page.locator("[data-drawn=true]").first();
  const { width, height } = await map.boundingBox();
  for (const share of [0.2, 0.5, 0.8]) {
    await map.hover({ position: { x: width * share, y: height * 0.7 } });
    const box = await page.getByRole("tooltip").boundingBox();
    expect([box.x >= 0, box.x + box.width <= 375, box.y >= 0, box.y + box.height <= 700]).not.toContain(
      false,
    );
  }
  expect(await page.locator(".scrubber").evaluate((bar) => getComputedStyle(bar).position)).toBe("static");
});

test("on a phone, a larger chunk is drawn wider", async () => {
  const page = await view([], "#tab=learn&ops=a%3D256+b%3D2048", { ...PHONE, reducedMotion: "reduce" });
  const [small, large] = await Promise.all([0, 1].map((at) => page.locator(".chunk").nth(at).boundingBox()));
  expect(large.width).toBeGreaterThan(small.width + 10);
});

test("a double click frees one chunk", async () => {
  const page = await view([], "#tab=learn&ops=a%3D256+b%3D256+c%3D256+-a", { reducedMotion: "reduce" });
  await page.getByRole("button", { name: /^Free b/ }).dblclick({ delay: 100 });
  await textOf(page.getByLabel("Operations so far")).toBe("a=256 b=256 c=256 -a -b");
});

test("a cut gzip is told in the product's own words", async () => {
  const page = await view();
  await drop(page, { "cut.gz": readFileSync(UNET[0]).subarray(0, 5000) });
  await textOf(page.getByRole("alert")).toMatch(
    /cut.gz: the gzip data is cut off or fails its checksum\W*(Dismiss|Close)?$/,
  );
});
