import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, linkSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { fromJsonString, toJsonString } from "@bufbuild/protobuf";
import { BfcAllocator, decodeDump, encodeDump, fixtures } from "bfc-sim";
import { expect, test } from "vitest";
import { MemoryDumpSchema } from "../../src/gen/tensorflow/bfc_memory_map_pb.js";
import { bin, cli, scratch } from "../support/files.js";

const RUN = ["run", "stack", "--events", "10"];

test("fixtures writes over an earlier kit, and over nothing else", () => {
  const cwd = scratch({ "manifest.json": '{"name":"mine"}' });
  expect(cli(["fixtures", "."], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("manifest.json"),
  });
  expect(readdirSync(cwd)).toEqual(["manifest.json"]);
  expect([0, 1].map(() => cli(["fixtures", "kit"], { cwd }).status)).toEqual([0, 0]);
  expect(cli(["fixtures", "big", "--chunks", "1000001"], { cwd }).stderr).toContain("1,000,000");
});

test("a read-only file is refused", () => {
  const cwd = scratch({ "a.pb": "mine" });
  chmodSync(join(cwd, "a.pb"), 0o444);
  expect(cli([...RUN, "--dump", "a.pb"], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("read-only"),
  });
  expect(readFileSync(join(cwd, "a.pb"), "utf8")).toBe("mine");
});

test.each([
  ["a symbolic link", "old", (cwd) => symlinkSync("old", join(cwd, "link"))],
  ["a hard link", "old", (cwd) => linkSync(join(cwd, "old"), join(cwd, "link"))],
  ["a link to a file that is not there yet", "new", (cwd) => symlinkSync("new", join(cwd, "link"))],
])("two outputs that are one file through %s are refused", (_, name, link) => {
  const cwd = scratch({ old: "mine" });
  link(cwd);
  expect(cli([...RUN, "--dump", name, "--oom-log", "link"], { cwd }).stderr).toContain(
    "two outputs cannot both go",
  );
  expect(readFileSync(join(cwd, "old"), "utf8")).toBe("mine");
});

test.each(["SIGINT", "SIGTERM", "SIGHUP"])("%s in mid-write leaves no file", async (signal) => {
  const cwd = scratch();
  const child = spawn(process.execPath, [bin, "convert", "training", "t.csv", "--events", "1e8"], { cwd });
  await expect.poll(() => readdirSync(cwd).length, { timeout: 60_000 }).toBe(1);
  child.kill(signal);
  await once(child, "exit");
  expect(readdirSync(cwd)).toEqual([]);
});

test.each([
  ["binary", Buffer.alloc(14_000_000, Uint8Array.of(0x1a, 0))],
  ["JSON", `{"chunk":[${"{},".repeat(7_000_000)}{}]}`],
])("a %s dump of too many chunks is refused", (_, content) => {
  expect(cli(["inspect", "-"], { input: gzipSync(content) }).stderr).toContain("6 million chunks at most");
});

test("a log of too many reports is refused", () => {
  const lines = Array.from(
    { length: 100_001 },
    (_, at) =>
      `Allocator (GPU_0_bfc) ran out of memory trying to allocate 1.00KiB (rounded to ${1024 + 256 * at})\n`,
  );
  expect(cli(["inspect", "-"], { input: lines.join("") }).stderr).toContain("100,000 reports at most");
});

test.each(["binary", "json", "text"])("a %s dump with half a surrogate pair in a name opens", (encoding) => {
  const allocator = new BfcAllocator({ limit: 1024, name: "\udc00" });
  allocator.allocate(1, { opName: "a\ud800b" });
  expect(decodeDump(encodeDump(allocator, { encoding }), { encoding }).chunk[0].opName).toBe("a\ufffdb");
});

test("a JSON dump is what the protobuf runtime would write", () => {
  for (const { dump } of fixtures({ chunks: 5000 })) {
    const text = new TextDecoder().decode(dump({ encoding: "json" }));
    expect(text).toBe(
      `${toJsonString(MemoryDumpSchema, fromJsonString(MemoryDumpSchema, text), { prettySpaces: 2 })}\n`,
    );
  }
});

test("a report on standard output has no raw control characters", () => {
  const input = "event,id,bytes,op\nalloc,a,256,x\u001b[2Jy\nalloc,b,9999,z\u0007z\n";
  const { stdout } = cli(["replay", "-", "--limit", "1024", "--oom-log", "-"], { input });
  expect(stdout).toContain("x\\u001b[2Jy");
  expect(stdout.replace(/[\n\t]/g, "")).not.toMatch(/\p{Cc}/u);
});

test("a kit whose writing was stopped can be written again", async () => {
  const cwd = scratch();
  const child = spawn(process.execPath, [bin, "fixtures", ".", "--chunks", "500000"], { cwd });
  await expect.poll(() => readdirSync(cwd).length, { timeout: 60_000 }).toBeGreaterThan(3);
  child.kill("SIGKILL");
  await once(child, "exit");
  expect(cli(["fixtures", "."], { cwd }).status).toBe(0);
});

test("a file that is written over keeps its mode", () => {
  const cwd = scratch({ "out.pb": "old" });
  chmodSync(join(cwd, "out.pb"), 0o666);
  cli([...RUN, "--dump", "out.pb"], { cwd });
  expect(statSync(join(cwd, "out.pb")).mode & 0o777).toBe(0o666);
});

test.each(["16,384", "262,144", "1,048,576"])("a sweep does not take %s for a list", (limit) =>
  expect(cli(["sweep", "stack", "--limit", limit]).stderr).toContain("Commas"),
);
