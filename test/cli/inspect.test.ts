import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { decodeDump, encodeDump, formatOomLog } from "bfc-sim";
import { expect, test } from "vitest";
import { encodeMessage } from "../../src/dump/codec.js";
import { cli, example, scratch } from "../support/files.js";
import { poolOf } from "../support/snapshots.js";

const inspect = (input, ...flags) => cli(["inspect", "-", ...flags], { input });
const dump = encodeDump(poolOf("aa.b..c"));
const withoutPrefixes = (text) => text.replace(/^\S+ \S+ [IW] \S+\] /gm, "");

test("the verdict comes first, and the trace names what is in the way", () => {
  const { stdout } = cli(["inspect", example("unet-oom.log"), example("unet-oom.xplane.pb.gz"), "--details"]);
  expect(stdout).toMatch(/^Fragmentation/);
  expect(stdout).toMatch(/288 KiB .*float32\[3,3,64,128\] +adam\//);
});

test("a retry is folded for people, and kept for programs", () => {
  const log = gzipSync(formatOomLog(poolOf("aa.b..c"), 3072).repeat(3));
  expect(inspect(log, "--details").stdout.match(/^Fragmentation|repeated 2 times/gm)).toEqual([
    "Fragmentation",
    "repeated 2 times",
  ]);
  expect(inspect(log, "--json").json.reports).toHaveLength(3);
});

test("a dump takes its request and limit from flags", () => {
  const verdict = (...flags) => inspect(dump, "--json", ...flags).json.reports[0].verdict;
  expect([verdict(), verdict("--request", "2K"), verdict("--request", "3K", "--limit", "7K")]).toEqual([
    "unknown",
    "fits",
    "fragmentation",
  ]);
});

test("bfc_dump_reader's spellings work", () => {
  const cwd = scratch({ dump_GPU_0_bfc: dump });
  const ops = (...flags) =>
    cli(["inspect", "--path=dump_GPU_0_bfc", "--json", ...flags], { cwd }).json.reports[0].chunks;
  expect(
    ops("--by_size=true", "--by_addr=false", "--chunk_type=U").map(({ op, cumulativeShare }) => [
      op,
      cumulativeShare,
    ]),
  ).toEqual([
    ["a", 0.5],
    ["b", 0.75],
    ["c", 1],
  ]);
  expect(ops("--by_addr", "--op_name", "^[ac]$")).toMatchObject([
    { op: "a", age: 6 },
    { op: "c", gapBefore: 4096 },
  ]);
  expect(ops("--by_ac", "--chunk_type=F").map(({ actionCount }) => actionCount)).toEqual([6, 7]);
  expect(inspect(dump, "--by_ac", "--by_age=false", "--freed_at", "--size_history").prose).toMatch(
    /Freed at Action .* Size history/,
  );
});

test("--check names the broken rule and exits 1; without it that is a warning", () => {
  const broken = decodeDump(dump);
  broken.chunk[1].bin = 9;
  const bytes = encodeMessage(broken, "binary");
  expect(inspect(bytes, "--check")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^wrong-bin: .*\n$/),
  });
  expect(inspect(bytes)).toMatchObject({ status: 0, stderr: expect.stringContaining("wrong-bin") });
  expect(inspect(dump, "--check").status).toBe(0);
});

test.each([
  ["", "empty"],
  [dump.subarray(0, 200), "truncated"],
  [Uint8Array.from({ length: 3000 }, (_, at) => (at * at * 31 + 7) % 251), "binary data"],
  ["Epoch 1/10\n", "no out-of-memory report"],
  [Buffer.from("\ufeffEpoch", "utf16le"), "OOM when allocating"],
  ['{"stats": {"loss": 1}}', "none of a MemoryDump"],
  ['{"version":1,"name":"x"}', "neither a trace"],
  [`${"title\n".repeat(20_000)}event,id,bytes\n`, "--format"],
  ["id,lower,upper,size,gaps\na,0,9,256,2-4\n", "gaps"],
])("bad input %# gets one line, and exit 2", (content, cause) => {
  const { status, stderr, stdout } = cli(["inspect", "job.out"], { cwd: scratch({ "job.out": content }) });
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).toMatch(new RegExp(`^bfc-sim: job.out: .*${cause}.*\\n$`));
});

test("warnings alone are no failure", () => {
  const warning =
    "Allocator (GPU_0_bfc) ran out of memory trying to allocate 2.00GiB with freed_by_count=0. The caller indicates that this is not a failure\n";
  expect(inspect(warning)).toMatchObject({ status: 0, prose: expect.stringContaining("not a failure") });
  expect(inspect(warning, "--json").json.reports).toEqual([]);
});

test("control characters in names never reach the terminal", () => {
  const allocator = poolOf("a...", { name: "gpu\x1b]0;x\x07" });
  allocator.allocate(256, { opName: "op\x1b[2J\x9b\u202e" });
  for (const flags of [["--by-address"], ["--json", "--by-size"]]) {
    expect(inspect(encodeDump(allocator), ...flags).stdout.replaceAll("\n", "")).not.toMatch(
      /[\p{Cc}\u202e]/u,
    );
  }
});

test("--oom-log writes the report that TensorFlow wrote", () => {
  const cwd = scratch();
  const flags = ["--oom", example("unet-oom.log"), "--no-debug-fields", "--oom-log", "ours.log"];
  cli(["replay", example("unet-oom.xplane.pb.gz"), ...flags], { cwd });
  expect(withoutPrefixes(readFileSync(join(cwd, "ours.log"), "utf8"))).toBe(
    withoutPrefixes(readFileSync(example("unet-oom.log"), "utf8")),
  );
});

test("a dump and the report of the same moment do not differ", () => {
  const { json } = cli(["diff", example("unet-oom.dump.pb"), example("unet-oom.log"), "--json"]);
  expect(json).toMatchObject({
    appeared: { chunks: 0 },
    went: { chunks: 0 },
    bySize: [],
    before: json.after,
  });
});
