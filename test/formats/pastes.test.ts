import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { reportOf } from "../../src/questions/inspect/report.js";
import { cli, fixture, readJson, scratch, traceOf } from "../support/files.js";
import { dropped } from "../support/session.js";
import { snapshotsOf } from "../support/snapshots.js";
import { xlaCases } from "../support/xla.js";

const MiB = 2 ** 20;
const GiB = 2 ** 30;
const pasted = async (text, given?) => (await dropped([["Pasted text", text]], given)).diagnosis;
const FIELDS = [
  "verdict",
  "allocator",
  "framework",
  "requestedBytes",
  "op",
  "limit",
  "bytesInUse",
  "poolBytes",
  "shortBy",
  "complete",
];

/** What each answer must get across, in order, and what it must not say. */
const WORDS = {
  "torch-full.txt": [/^With this request, the GPU is full.*0\.3%.*70\.4 MiB/],
  "torch-exhausted.txt": [/max_split_size_mb, cannot help/, /ALLOC_CONF/],
  "torch-fragmented-wrapped.txt": [/GPU 1.*7\.2 GiB idle.*max_split_size_mb:128.*need 2\.1/, /process/],
  "torch-cached-2019.txt": [/2\.6 GiB idle.*no setting/, /ALLOC_CONF/],
  "torch-other-process.txt": [/4101 held 36\.1 GiB.*5202 is probably the job/, /batches/],
  "torch-own-process.txt": [/44\.48 GiB in use and 330 MiB idle/, /[pP]rocess/],
  "torch-cap.txt": [/only 12 GiB of 24 GiB.*set_per_process_memory_fraction/, /17179|Process/],
  "torch-plenty-free.txt": [/11\.2 GiB free.*not fragmentation/, /ALLOC_CONF/],
  "torch-hip-above-capacity.txt": [/more than the GPU's 15\.98 GiB/, /[pP]rocess/],
  "torch-async.txt": [/cudaMallocAsync.*do not apply/, /ALLOC_CONF/],
  "tf-traceback.txt": [
    /703.1 MiB.*\[48,96,200,200\].*smaller batches.*standard error above the traceback.*notebook/,
  ],
  "tf-traceback-no-dtype.txt": [/39,321,600 elements.*150 MiB if they are float32/],
  "tf-traceback-other-devices.txt": [/RAM, and not BFC.*DirectML/, /cuda_malloc|memory_limit|TF_/],
  "jax-traceback-2026.txt": [/about 6.25 GiB/],
  "jax-peak-buffers.txt": [/whole block of temporaries.*15 GiB.*8 GiB f32\[32,8192,8192\] from model.py:40/],
  "jax-platform-allocator.txt": [/platform allocator.*not BFC.*15 GiB/, /XLA_PYTHON/],
  "jax-remat-and-bar.txt": [/29 GiB.*budget of 11 GiB.*not fragmentation/],
  "tf-dst-tensor.txt": [/whole array.*out-of-memory error.*feed it in batches/, /smaller batches/],
  "onnx-limit.txt": [/own limit.*3 MiB.*exhaustion or fragmentation.*gpu_mem_limit/, /TF_|XLA_/],
  "driver-refusals.txt": [/refused 3 times.*512 MiB.*not fatal/],
  "driver-refusals-and-warning.txt": [/not a failure.*refused 3 times/],
  "jax-cuda-async.txt": [/cuda_malloc_async, not BFC/, /_ALLOCATOR=/],
  "absurd-request.txt": [/No GPU has 3 TiB.*will not help.*shape.*vmap/, /MIN_LOG_LEVEL/],
  "jax-host-pool-refused.txt": [/RAM, not of the GPU/, /100%/],
  "tf-gpu-already-taken.txt": [/Only 525 MiB of the GPU's 15.75 GiB.*another process/, /batch/],
  "tf-leak-blamed-on-padding.txt": [/59 chunks of 1 MiB.*piling up/, /padding|pads/],
  "jax-0.8.2-totals-only.log": [/about 512 MiB in use.*about 11.75 GiB/],
  "jax-0.11-warning.log": [/not a failure/],
  "tf-recv-output.txt": [/input was being copied.*does not give the request/],
  "tf-tiny-limit.txt": [/120 MiB is far below any GPU.*cap.*another process/, /shape|batch/],
  "tf-keras-arguments.txt": [/input was 64 MiB.*output of Tanh is as large/],
  "tf-optimizer-slot.txt": [/784 MiB.*optimizer.*shape of a weight.*helps little/, /use smaller batches/],
  "onnx-garbage-size.txt": [/EiB.*garbage.*execution provider/, /arena|nvidia-smi|batch/],
  "jax-card-full.txt": [
    /outside the pool.*lower XLA_PYTHON_CLIENT_MEM_FRACTION.*fewer processes/,
    /=0\.95|batch/,
  ],
};

test.each(Object.entries(readJson(fixture("pastes/expected.json"))))("%s", async (name, expected) => {
  const path = fixture(`pastes/${name}`);
  const { reports, remark = "" } = await pasted(readFileSync(path));
  expect(reports).toHaveLength(expected.reports);
  for (const field of FIELDS.filter((each) => each in expected)) {
    expect([field, reports.map((report) => report[field])]).toEqual([field, [expected[field]].flat()]);
  }
  if (name.startsWith("torch") && expected.lead) expect(reports[0].leads[0].id).toBe(expected.lead);
  const said =
    remark +
    reports
      .map(({ explanation, tips }) => [explanation, ...tips.map(({ text }) => text)].join(" "))
      .join(" ");
  const [wanted = /./, unwanted = /^$/] = WORDS[name] ?? [];
  expect(said).toMatch(wanted);
  expect(said).not.toMatch(unwanted);
  expect(cli([path])).toMatchObject({
    status: 0,
    stderr: "",
    prose: expect.stringContaining(reports[0]?.explanation ?? remark),
  });
});

test("a program that needs more than the limit is exhaustion, and a live chunk is named by its program", async () => {
  const verdict = async (limit) =>
    (await pasted(readFileSync(fixture("pastes/jax-peak-buffers.txt")), { limit })).reports[0].verdict;
  expect([await verdict(14 * GiB), await verdict(16 * GiB)]).toEqual(["exhaustion", "unknown"]);
  expect((await pasted(readFileSync(fixture("pastes/jax-0.11-whole.log")))).reports[0].holders[0].op).toBe(
    "jit_train_step",
  );
});

test.each([
  "Failed to allocate 4096 bytes for new constant",
  "Underlying backend ran out of memory trying to instantiate CUDA graph",
  "Underlying backend ran out of memory trying to instantiate command buffer with 4 nodes",
  "Failed to load in-memory CUBIN (compiled for a different GPU?).: CUDA_ERROR_OUT_OF_MEMORY: out of memory",
])("%s is memory outside the pool", async (message) => {
  const { reports } = await pasted(`XlaRuntimeError: RESOURCE_EXHAUSTED: ${message}\n`);
  expect(reports.map(({ leads, tips }) => [leads, tips].flat().map(({ id }) => id))).toEqual([
    ["card-full", "lower-limit"],
  ]);
});

test("a large request that failed is a failure of its own beside a full card", async () => {
  const text =
    "Failed to allocate 4096 bytes for new constant\nOut of memory while trying to allocate 6.00GiB.\n";
  expect((await pasted(text)).reports.map(({ leads }) => leads.length)).toEqual([1, 0]);
});

test("a refused workspace is TensorFlow's pool, and an optimizer's gradient is no weight", async () => {
  const [workspace] = (
    await pasted("UnknownError: CUDNN failed to allocate the scratch space for the runner\n")
  ).reports;
  expect(workspace).toMatchObject({
    framework: "tensorflow",
    explanation: expect.stringContaining("workspace"),
  });
  const gradient =
    "OOM when allocating tensor with shape[64,512]\n [[Node: training/Adam/gradients/dense/MatMul_grad/MatMul = MatMul";
  expect((await pasted(gradient)).reports[0].tips[0].text).toContain("smaller batches");
});

test.each([
  ["11.00GiB (11811160064 bytes)", "29.00GiB (31138512896 bytes)"],
  ["11.00GiB", "29.00GiB"],
  ["11.00GiB (... bytes)", "29.00GiB (…)"],
])("the compiler's warning is read with a budget of %s", async (budget, needs) => {
  const text = `Can't reduce memory use below ${budget} by rematerialization; only reduced to ${needs}\n`;
  expect((await pasted(text)).remark).toContain("needs about 29 GiB");
});

const tensor = (shape, gpu = 0) =>
  `OOM when allocating tensor with shape[${shape}] and type float on /device:GPU:${gpu} by allocator GPU_${gpu}_bfc\n`;
const created = (gpu, mebibytes) =>
  `Created device /job:localhost/replica:0/task:0/device:GPU:${gpu} with ${mebibytes} MB memory:  -> device: ${gpu}, name: Card\n`;
const refused = (bytes) =>
  `failed to allocate 1.00G (${bytes} bytes) from device: CUDA_ERROR_OUT_OF_MEMORY: out of memory\n`;

test.each([
  [
    created(0, 9000) + created(1, 2000) + tensor("1024,1024,1024", 1),
    [{ verdict: "exhaustion", limitRange: [2000 * MiB, 2001 * MiB - 1] }],
  ],
  [
    created(0, 9000) + tensor("1024,1024,1024") + created(0, 2000),
    [{ verdict: "unknown", limitRange: [9000 * MiB, 9001 * MiB - 1] }],
  ],
  [created(0, 300) + tensor("64"), [{ leads: [{ id: "other-process" }] }]],
  [
    "XLA backend will use up to 1.00GiB (1073741824 bytes) on device 0 for BFCAllocator.\nOut of memory while trying to allocate 2.00GiB.",
    [{ verdict: "exhaustion", limit: GiB }],
  ],
  [refused(4096) + tensor("1024"), [{ verdict: "growth-refused" }]],
  [
    refused(9 * GiB) + tensor("1024"),
    [{ verdict: "unknown", explanation: expect.stringContaining("earlier") }],
  ],
  [
    tensor("1024") + tensor("2048") + tensor("1024") + tensor("1024", 1),
    [{ requestedBytes: 4096 }, { requestedBytes: 8192 }, { allocator: "GPU_1_bfc" }],
  ],
  ["ResourceExhaustedError: failed to allocate memory [Op:Mul]", [{ op: "Mul", requestedBytes: null }]],
  [
    "Out of host memory while trying to allocate 4096 bytes.",
    [
      {
        tips: expect.arrayContaining([
          expect.objectContaining({ text: expect.stringContaining("HOST_MEMORY_LIMIT_GB") }),
        ]),
      },
    ],
  ],
  ["Out of memory allocating 4096 bytes.", [{ otherAllocator: "host" }]],
  [
    "OOM when allocating tensor with shape[5] and type string on /device:CPU:0 by allocator cpu",
    [{ requestedBytes: null }],
  ],
  [
    `ResourceExhaustedError: Graph execution error:\n${'  File "a.py", line 1, in f\n'.repeat(99)}failed to allocate memory\n\t [[{{node m/mul}}]]`,
    [{ op: "m/mul" }],
  ],
  [
    "gpu_async_0 cuMemAllocAsync failed to allocate 1000 bytes: CUDA error\n Reported by CUDA: Free memory/Total memory: 512/1073741824\nStats: Limit: 0\nInUse: 1024\nMaxInUse: 1024\n",
    [
      {
        verdict: "unknown",
        limit: null,
        requestedBytes: 1000,
        explanation: expect.stringContaining("512 B free"),
      },
    ],
  ],
  [`${created(0, 9000)}Out of memory while trying to allocate 4096 bytes.`, [{ framework: "tensorflow" }]],
  [
    `${created(0, 9000)}XlaRuntimeError: Out of memory while trying to allocate 4096 bytes.`,
    [{ framework: "jax" }],
  ],
  [tensor("64").slice(0, -3), [{ otherAllocator: null, allocator: null }]],
  [created(0, 9000) + tensor("64") + created(0, 2000) + tensor("64"), [{}, {}]],
  [
    tensor("256") + tensor("256").replace("float", "half"),
    [{ requestedBytes: 1024 }, { requestedBytes: 512 }],
  ],
  [
    `${tensor("64")} [Op:Conv2D]\nResourceExhaustedError: failed to allocate memory [Op:Mul]`,
    [{ op: "Conv2D" }, { op: "Mul" }],
  ],
  [
    "input/output arguments (3000000) exceeds the base limit (2000000).\nCan't reduce memory use below 0B (0 bytes) by rematerialization; only reduced to 1.00MiB (1048576 bytes)\nOut of memory while trying to allocate 4096 bytes.",
    [{ verdict: "exhaustion" }],
  ],
  [
    "OOM when allocating tensor with shape[1000000,1000000]",
    [{ verdict: "exhaustion", requestedBytes: null }],
  ],
  [`InUse: 2048\nMaxInUse: 2048\n${tensor("64")}`, [{ bytesInUse: 2048, requestedBytes: 256 }]],
  [
    `${tensor("1024,1024,1024")}1 Chunks of size 8589934592 totalling 8.00GiB\nSum Total of in-use chunks: 8.00GiB\ntotal_region_allocated_bytes_: ${10 * GiB} memory_limit_: ${10 * GiB} available bytes: 0\n`,
    [
      {
        verdict: "exhaustion",
        tips: expect.arrayContaining([
          expect.objectContaining({ text: expect.stringMatching(/One tensor of 8 GiB.*data set/) }),
        ]),
      },
    ],
  ],
  [
    `400 Chunks of size 1048576 totalling 400.00MiB\nStats:\nLimit: ${400 * MiB}\nInUse: ${400 * MiB}\nMaxInUse: ${400 * MiB}\n${tensor("64")}`,
    [
      {
        leads: [{ id: "piling-up" }],
        tips: [{ id: "find-leak" }, { id: "hold-less" }, { id: "raise-limit" }],
      },
    ],
  ],
  [
    "EigenAllocator for GPU ran out of memory when allocating 4096. See error logs",
    [{ requestedBytes: 4096 }],
  ],
  ["Out of memory allocating 80000000000000 bytes.", [{ tips: [{ id: "check-shape" }] }]],
  ["Buffer 14:\n\tSize: 2.00MiB\n\tBuffer 15:\n\tSize: 1.00MiB\n", [{ peakBuffers: [] }]],
  [
    "model.load_weights(path)\nInternalError: Dst tensor is not initialized.",
    [
      {
        tips: expect.arrayContaining([
          expect.objectContaining({ text: expect.stringContaining("batch size plays no part") }),
        ]),
      },
    ],
  ],
  [
    "XLA backend allocating 1073741824 bytes on device 0 for BFCAllocator.\nOut of memory while trying to allocate 2.00GiB.",
    [
      {
        tips: expect.arrayContaining([
          expect.objectContaining({ text: expect.stringContaining("unlikely to be enough") }),
        ]),
      },
    ],
  ],
])("the lines around a failure are used: %#", async (text, expected) => {
  expect((await pasted(text)).reports).toMatchObject(expected);
});

test.each([
  [`ResourceExhaustedError: ${tensor("128,64,1024")}`, { requestedBytes: 32 * MiB, allocator: "GPU_0_bfc" }],
  [
    "onnxruntime::BFCArena::AllocateRawInternal(size_t, bool) Failed to allocate memory for requested buffer of size 1234567168\n",
    { requestedBytes: 1234567168 },
  ],
  [
    "XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 1234567168 bytes.\n",
    { requestedBytes: 1234567168 },
  ],
])("an exception reads the same wherever a terminal wraps it: %#", async (text, expected) => {
  for (let width = 40; width < 130; width++) {
    const wrapped = text.replace(new RegExp(`.{${width}}(?=.)`, "g"), "$&\n");
    expect((await pasted(wrapped)).reports, wrapped).toMatchObject([expected]);
  }
});

test.each(["GPU_0_bfc", "bfc_cpu_allocator_for_gpu", "gpu_async_0", "DmlAllocator", "my_own"])(
  "the line after the name %s is no part of it",
  async (allocator) => {
    const text = `${tensor("64").replace("GPU_0_bfc", allocator)}Traceback (most recent call last):\n`;
    expect((await pasted(text)).reports).toMatchObject([{ allocator }]);
  },
);

test.each([
  ["Ran out of memory in memory space hbm. Used 20.00G of 15.75G hbm.", "TPU"],
  ["Attempting to allocate 1.00G. That was not possible. There are 512.00M free.", "TPU"],
  ["EigenAllocator for GPU ran out of memory when allocating 0. See error logs", "empty tensor"],
])("%s gets a remark", async (text, word) =>
  expect(await pasted(text)).toMatchObject({ reports: [], remark: expect.stringContaining(word) }),
);

test.each([
  ["    ckpt.restore(path)", true],
  ['      1 model = load_model("m")\n----> 2 model.predict(x)', false],
  ['----> 1 model = load_model("m")\n      2 model.predict(x)', true],
  ["Assets written to: saved_model/assets\n    model.fit(x)", false],
  ['  File "saved_model/load.py", line 704, in _call_attribute', false],
])("the call that failed shows whether weights were being loaded: %#", async (traceback, isLoading) => {
  const [{ tips }] = (await pasted(`${traceback}\nInternalError: Dst tensor is not initialized.`)).reports;
  expect(tips.some(({ text }) => text.includes("batch size plays no part"))).toBe(isLoading);
});

test("a report that has lost its header takes the request from its bin's line", async () => {
  const text = "Bin for 300.00MiB was 256.00MiB, Chunk State:\nInUse at 0x7f0000000000 next 1 of size 1280\n";
  const [least, most] = (await pasted(text)).reports[0].requestedBytesRange;
  expect([least / MiB, most / MiB]).toEqual([expect.closeTo(300, 1), expect.closeTo(300, 1)]);
});

test("each of XLA's own reports gives the figures and the verdict that its lines add up to", async () => {
  let count = 0;
  for (const { config, logs } of [...xlaCases("two-ended"), ...xlaCases("two-ended-swapped")]) {
    const snapshots = logs.length > 0 ? await snapshotsOf(logs.join("\n")) : [];
    expect(snapshots).toHaveLength(logs.length);
    for (const [at, log] of logs.entries()) {
      const total = (pattern) => [...log.matchAll(pattern)].reduce((sum, [, size]) => sum + Number(size), 0);
      const [request, bytesInUse, poolBytes] = [
        /rounded to (\d+)/g,
        /InUse at \w+ of size (\d+)/g,
        /region of size (\d+)/g,
      ].map(total);
      const report = reportOf(snapshots[at]);
      expect(report).toMatchObject({
        requestedBytes: request,
        bytesInUse,
        poolBytes,
        complete: true,
        problems: [],
      });
      const [least, most] = report.limitRange ?? [report.limit, report.limit];
      expect(least <= config.limit && config.limit <= most).toBe(true);
      expect(report.verdict === "exhaustion").toBe(request > config.limit - bytesInUse);
      expect(
        config.device || config.grain
          ? ["exhaustion", "fragmentation", "growth-refused"]
          : ["exhaustion", "fragmentation"],
        log,
      ).toContain(report.verdict);
      count++;
    }
  }
  expect(count).toBe(481);
});

test("comments above a table do not stall the search for its format", async () => {
  expect((await traceOf(`${"# a comment \n".repeat(400)}event\tid\tbytes\nalloc\ta\t256\n`)).events).toBe(1);
});

test("a page, and a profile of another kind, are refused by name", () => {
  const cwd = scratch();
  cli(["view", fixture("logs/tf2.19.log"), "-o", "page.html"], { cwd });
  for (const [run, name] of [
    ["2025", "a.xplane.pb"],
    ["2026", "a.xplane.riegeli"],
  ]) {
    mkdirSync(join(cwd, "logs", run), { recursive: true });
    writeFileSync(
      join(cwd, "logs", run, name),
      gunzipSync(readFileSync(fixture("recordings/oom-mlp-mkl/profile.xplane.pb.gz"))),
    );
  }
  expect(cli(["page.html"], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("a page that bfc-sim wrote"),
  });
  expect(cli(["logs/2026"], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("riegeli"),
  });
  expect(cli(["logs", "--json"], { cwd }).json.passedOver).toMatchObject([{ file: "2026/a.xplane.riegeli" }]);
});

test("lifetimes are written without quoting", () => {
  const { stdout } = cli(["convert", "-", "-", "--to", "lifetimes"], {
    input: 'event,id,bytes\nalloc,"a,b",256\nalloc,a_b,256\n',
  });
  expect(stdout).toBe("id,lower,upper,size\na_b,0,2,256\na_b.1,1,2,256\n");
});
