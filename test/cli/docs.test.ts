import { spawnSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { bin, cli, root, scratch } from "../support/files.js";

const PAGES = [
  "README.md",
  ...readdirSync(join(root, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const COMMANDS = [...cli(["--help"]).stdout.matchAll(/^ {2}(?!help|bfc-sim)([a-z]+) /gm)].map(
  (match) => match[1],
);

/** A folder like a user's clone, in which `bfc-sim` is the built command. */
function clone() {
  const cwd = scratch();
  cpSync(join(root, "examples"), join(cwd, "examples"), { recursive: true });
  const shell = (line) =>
    spawnSync("bash", ["-ec", `bfc-sim() { "${process.execPath}" "${bin}" "$@"; }\n${line}`], {
      cwd,
      encoding: "utf8",
    });
  return { cwd, shell };
}

describe.each(PAGES)("%s", (page) => {
  const text = readFileSync(join(root, page), "utf8");
  // `record` needs a framework, so the oracle's tests run it.
  const examples = [
    ...text.matchAll(
      /```sh\n(?!(?:npx )?bfc-sim record)([^`]*bfc-sim [^`]*)```(?:\n\n```text\n([^`]*)```)?/g,
    ),
  ].map(([, typed, shown = ""]) => [typed, shown]);

  for (const [typed, shown] of examples) {
    test(typed.split("\n")[0], () => {
      const { status, stdout, stderr } = clone().shell(
        typed.replace("npm ci && ", "").replaceAll("npx ", ""),
      );
      expect(status, stderr).toBe(0);
      for (const excerpt of shown.split("…\n")) expect(stdout).toContain(excerpt);
    });
  }

  for (const [, code] of text.matchAll(/```js\n(import .*?)```/gs)) {
    test(code.split("\n")[1] || code.split("\n")[0], () => {
      const { cwd, shell } = clone();
      shell("mkdir node_modules");
      symlinkSync(root, join(cwd, "node_modules/bfc-sim"));
      writeFileSync(join(cwd, "example.mjs"), code);
      expect(shell(`"${process.execPath}" example.mjs`)).toMatchObject({ status: 0, stderr: "" });
    });
  }

  test("its links lead to a file, and to a heading that it has", () => {
    const isBroken = ([, path, anchor]) => {
      const target = path ? join(root, dirname(page), path) : join(root, page);
      if (!existsSync(target) || !anchor) return !existsSync(target);
      const headings = readFileSync(target, "utf8")
        .toLowerCase()
        .match(/(?<=^#+ ).*/gm);
      return !headings.some((heading) => heading.replace(/[^\w -]/g, "").replaceAll(" ", "-") === anchor);
    };
    const links = [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?/g)];
    expect(links.filter(isBroken).map(([link]) => link)).toEqual([]);
  });
});

test.each(COMMANDS)("%s --help has examples that run, and flags that the manual mentions", (command) => {
  const help = cli([command, "--help"]).stdout;
  const examples = help.split(/Examples?:\n/)[1];
  expect(examples).toContain(`bfc-sim ${command}`);
  expect(
    clone().shell(`${command === "record" ? "touch train.py; " : ""}${examples.replace("python", "sh")}`)
      .status,
  ).toBe(0);
  const manual = PAGES.map((page) => readFileSync(join(root, page), "utf8")).join();
  expect(
    help
      .match(/(?<=^ {2}(?:\S+, )?)--[\w-]+/gm)
      .filter((flag) => flag !== "--help" && !manual.includes(flag)),
  ).toEqual([]);
});

test("the manual's examples pass a strict type check, and a misspelt option does not", () => {
  const examples = PAGES.flatMap((page) => [
    ...readFileSync(join(root, page), "utf8").matchAll(/```js\n(.*?)```/gs),
  ])
    .map(([, code]) => code)
    .filter((code) => /^import /m.test(code));
  const misspelt = [
    'workload("transformer", { dpeth: 32 });',
    'workload("mlp", { heads: 2 });',
    'createTrace([{ event: "aloc" }]);',
  ].map((line) => `import { createTrace, workload } from "bfc-sim";\n// @ts-expect-error\n${line}\n`);
  // Only an example whose types are in comments needs to stay JavaScript.
  const files = [...examples, ...misspelt].map((code, at) => [
    `${at}.${code.includes("@param") ? "mjs" : "mts"}`,
    code,
  ]);
  const cwd = scratch(Object.fromEntries(files));
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(root, join(cwd, "node_modules/bfc-sim"));
  for (const name of ["fast-check", "vitest", "@types"])
    symlinkSync(join(root, "node_modules", name), join(cwd, "node_modules", name));
  const flags =
    "--noEmit --strict --allowJs --checkJs --skipLibCheck --module nodenext --target es2023 --types node".split(
      " ",
    );
  const { stdout, status } = spawnSync(
    join(root, "node_modules/.bin/tsc"),
    [...flags, ...files.map(([name]) => name)],
    { cwd, encoding: "utf8" },
  );
  expect([examples.length >= 8, stdout, status]).toEqual([true, "", 0]);
});
