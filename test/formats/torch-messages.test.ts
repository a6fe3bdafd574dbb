import { readFileSync } from "node:fs";
import { inspect } from "bfc-sim";
import { expect, test } from "vitest";
import { fixture } from "../support/files.js";
import { failuresOf, scripts } from "../support/torch-scripts.js";

const paste = (name) => readFileSync(fixture(`pastes/torch-${name}.txt`), "utf8").trim();
const reportsOf = async (text) => (await inspect(text)).reports;
const gist = ({ verdict, explanation, tips }) => ({ verdict, explanation, tips });
const cutEvery = (text, width) => text.match(new RegExp(`.{1,${width}}`, "g"));

test("each real message gets a verdict that agrees with the pool behind it, or none", async () => {
  const failures = scripts.flatMap(failuresOf);
  let decided = 0;
  for (const { message, request, inUse, reserved, deviceFree, cap, taken } of failures) {
    const [{ verdict, leads, requestedBytes, requestedBytesRange, bytesInUseRange }] =
      await reportsOf(message);
    const [least, most] = requestedBytesRange ?? [requestedBytes, requestedBytes];
    expect(least <= request && request <= most, message).toBe(true);
    expect(bytesInUseRange[0] <= inUse && inUse <= bytesInUseRange[1], message).toBe(true);
    const wasEnough = request <= Math.min(reserved + deviceFree, cap) - inUse;
    expect([wasEnough ? "fragmentation" : "exhaustion", "unknown"], message).toContain(verdict);
    const ids = leads.map(({ id }) => id);
    if (cap === Infinity) expect(ids, message).not.toContain("cap");
    if (taken === 0) expect(ids, message).not.toContain("other-process");
    decided += Number(verdict !== "unknown");
  }
  expect(decided).toBeGreaterThan(0.8 * failures.length);
});

test.each(["full", "other-process", "own-process", "cap", "exhausted", "cached-2019"])(
  "%s reads the same however it was wrapped, escaped or prefixed",
  async (name) => {
    const text = paste(name).replace(/^.*?(?=torch\.|RuntimeError)/, "");
    const [clean] = await reportsOf(text);
    const forms = [
      ...[31, 47, 60, 72, 80, 113].map((width) => cutEvery(text, width).join("\n")),
      cutEvery(text, 64).join("\r\n"),
      JSON.stringify({ level: "error", message: `Traceback:\n${cutEvery(text, 90).join("\n")}\n` }),
      cutEvery(text, 100)
        .map((line, at) => `2026-03-01 10:00:0${at} [rank3]: ${line}`)
        .join("\n"),
      text.replace(/(.{1,70})(?: |$)/g, "│ $1 │\n"),
      `\x1b[31m${text}\x1b[0m\n\nDuring handling of the above exception:\n\n${text}`,
      `${text}\n| PyTorch CUDA memory summary, device ID 1 |\n| Allocated memory | 0 B | 9 GiB |\n`,
    ];
    for (const form of forms) expect((await reportsOf(form)).map(gist), form).toEqual([gist(clean)]);
  },
);

test("two errors of one size are two failures, and one that stops short borrows no figures", async () => {
  const other = paste("full").replace("23.01 GiB", "20.01 GiB").replace("70.40 MiB", "3.07 GiB");
  const short = "torch.cuda.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU ";
  const reports = await reportsOf([short, paste("full"), other].join("\n"));
  expect(reports.map(({ verdict, leads }) => [verdict, leads.length])).toEqual([
    ["unknown", 0],
    ["fragmentation", 1],
    ["fragmentation", 0],
  ]);
});

test("20 MiB may stand for a request of 1 MiB, so 10 MiB of room decides nothing", async () => {
  const text = paste("full").replace("96.00", "20.00").replace("61.25", "4.00").replace("70.40", "6.00");
  expect(await reportsOf(text)).toMatchObject([{ verdict: "unknown", leads: [{ id: "card-full" }] }]);
});

test("the variable is the one that the message names", async () => {
  const fragmented = paste("full").replace("23.01 GiB", "20.01 GiB").replace("70.40 MiB", "3.07 GiB");
  for (const variable of ["PYTORCH_ALLOC_CONF", "PYTORCH_HIP_ALLOC_CONF", "PYTORCH_CUDA_ALLOC_CONF"]) {
    const [{ tips }] = await reportsOf(fragmented.replace("PYTORCH_CUDA_ALLOC_CONF", variable));
    expect(tips[0].text).toContain(`Try ${variable}=expandable_segments:True`);
  }
});

test("memory that the job's own process holds outside PyTorch is not another's", async () => {
  const text = paste("full").replace("23.01 GiB", "11.01 GiB").replace("96.00 MiB", "1.00 GiB");
  expect(await reportsOf(text)).toMatchObject([{ verdict: "growth-refused", leads: [{ id: "held-back" }] }]);
});

test("the traceback gives the user's line", async () => {
  const frames = [
    '  File "/srv/app/train.py", line 41, in step',
    '  File "/opt/site-packages/torch/nn/a.py", line 9, in forward',
  ];
  expect(
    await reportsOf(["Traceback (most recent call last):", ...frames, paste("cap")].join("\n")),
  ).toMatchObject([{ op: "step (train.py:41)" }]);
});

test.each([
  ["CUDA out of memory. Tried to allocate more than 1EB memory.", "impossible-request"],
  [paste("full").replace("96.00 MiB", "70.00 GiB"), "impossible-request"],
  ["torch.AcceleratorError: CUDA error: out of memory", "card-full"],
])("%s leads with %s", async (text, id) => {
  expect(await reportsOf(text)).toMatchObject([{ framework: "pytorch", leads: [{ id }] }]);
});

test("another device's error is named as such", async () => {
  for (const text of [
    paste("exhausted").replace("CUDA", "NPU"),
    "MPS backend out of memory (MPS allocated: 8.00 GB, max allowed: 9.07 GB). Tried to allocate 256 bytes on shared pool.",
  ])
    expect(await inspect(text)).toMatchObject({
      reports: [],
      remark: expect.stringContaining("another device"),
    });
});

test.each([{ request: 2 ** 20 }, { limit: 2 ** 40 }])("a message cannot be asked about %j", async (given) => {
  await expect(inspect(paste("full"), given)).rejects.toThrow("record the job");
});

const message = (others, pools = "", idle = "5.30 MiB", inUse = "78.10 GiB") =>
  `CUDA out of memory. Tried to allocate 20.00 MiB. GPU 0 has a total capacity of 79.15 GiB of which 9.25 MiB is free. ${others}Of the allocated memory ${inUse} is allocated by PyTorch, ${pools}and ${idle} is reserved by PyTorch but unallocated.`;

test("a neighbour that holds a sliver of a full card is not blamed", async () => {
  const others =
    "Process 1111 has 414.00 MiB memory in use. Including non-PyTorch memory, this process has 78.72 GiB memory in use. ";
  expect((await reportsOf(message(others)))[0].leads.map(({ id }) => id)).not.toContain("other-process");
});

test("idle memory in private pools is named, and gets no setting", async () => {
  const [{ headline, tips }] = await reportsOf(
    message("", "with 30.00 GiB allocated in private pools (e.g., CUDA Graphs), "),
  );
  expect([headline, tips.filter(({ isSetting }) => isSetting)]).toEqual([
    expect.stringContaining("private pools"),
    [],
  ]);
});
