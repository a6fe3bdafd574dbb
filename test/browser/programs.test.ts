import { test } from "vitest";
import { fixture } from "../support/files.js";
import { part, press, textOf, view } from "./pages.js";

test("a click on a temporary buffer opens it, in the map and among the holders", async () => {
  const page = await view([fixture("gpu/jax-scan")]);
  const LOOP = /models\.py:\d+ forward jvp\(stack\)\/while/;
  await textOf(part(page, "Verdict")).toMatch(LOOP);
  await part(page, "Demand").locator("summary").first().click();
  await textOf(part(page, "Demand").getByRole("table", { name: "Inside the buffer" })).toMatch(LOOP);
  await page.getByLabel("Find an op").fill("temporaries");
  await press(page, "Next match");
  await textOf(part(page, "Selected allocation")).toMatch(LOOP);
});
