import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli, readJson, root, scratch } from "../support/files.js";
import { oracleFolder } from "./oracle.js";

test("TensorFlow's Python class parses every valid fixture, in all three encodings", () => {
  const kit = scratch();
  cli(["fixtures", kit, "--chunks", "10000"]);
  const output = execFileSync(
    join(oracleFolder(), "python"),
    [join(root, "test/oracle/parse_fixtures.py"), kit],
    { stdio: "pipe" },
  );
  const expected = readJson(join(kit, "manifest.json")).scenarios.flatMap(({ files, figures }) =>
    [files.released, files.debug].map(({ binary }) => [binary, figures.chunks]),
  );
  expect(JSON.parse(output)).toEqual(Object.fromEntries(expected));
});
