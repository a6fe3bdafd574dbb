import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, test } from "vitest";
import { cli, fixture, root } from "../support/files.js";
import { torchLesson } from "../support/torch-lesson.js";
import { linesOfTip, printedFixes, recordJob, runJob } from "./stacks.js";

const MiB = 2 ** 20;
const pytorch = (job, env = {}) => ({ framework: "pytorch", job, env });
const SERVING = "serving.py 20";
const ids = (items) => items.map(({ id }) => id);

beforeAll(() => {
  execFileSync(join(root, "test/stacks/stand-in/build"), ["pytorch"]);
});

describe.concurrent("PyTorch", () => {
  test("the lesson's fixture is what PyTorch answers", async ({ expect }) => {
    const answers = execFileSync(
      join(root, "test/stacks/stand-in/run"),
      ["pytorch", "python", join(root, "test/stacks/jobs/pytorch/oracle.py"), "--json"],
      { input: torchLesson().scripts.join("") },
    );
    await expect(`${JSON.stringify(JSON.parse(answers), null, 2)}\n`).toMatchFileSnapshot(
      fixture("torch-lesson.json"),
    );
  });

  test("a job finishes on the card that fit gives for each setting, and dies 2 MiB below", async (context) => {
    const { folder } = await recordJob(pytorch(SERVING, { GPU_MIB: 81920 }), context);
    const { modes, recommendation } = cli(["fit", folder, "--json"]).json;
    const [printed] = printedFixes(cli(["fit", folder]).stdout);
    const cases = [
      { lines: printed, card: recommendation.changes.limit, addresses: "falling" },
      ...modes.map(({ allocConf, smallestLimit, safeSettings }) => ({
        lines: [`export PYTORCH_CUDA_ALLOC_CONF=${allocConf}`],
        card: smallestLimit,
        addresses: safeSettings.regions === "up" ? "rising" : "falling",
      })),
    ];
    for (const { lines, card, addresses } of cases) {
      const finishes = async (bytes) =>
        (await runJob(pytorch(SERVING, { GPU_MIB: bytes / MiB, GPU_ADDRESSES: addresses }), { lines }))
          .hasFinished;
      context
        .expect([lines, await finishes(card), await finishes(card - 2 * MiB)])
        .toEqual([lines, true, false]);
    }
  });

  test.for([
    ["fragments", pytorch("job.py ragged 16", { GPU_MIB: 2300 }), []],
    [
      "is under a cap",
      pytorch(SERVING, { GPU_MIB: 2048, BEFORE: "torch.cuda.set_per_process_memory_fraction(0.3)" }),
      ["cap"],
    ],
    [
      "is under a cap from the variable",
      pytorch(SERVING, { GPU_MIB: 2048, PYTORCH_ALLOC_CONF: "per_process_memory_fraction:0.3" }),
      ["cap"],
    ],
  ])("a job that %s finishes on the same card with the printed line", async ([, run, leads], context) => {
    const { hasFinished, screen, trace } = await recordJob(run, context);
    context.expect([hasFinished, ids(trace.outcome.failure.leads)]).toEqual([false, leads]);
    const rerun = await runJob(run, { lines: printedFixes(screen)[0] });
    context.expect(rerun.hasFinished, screen).toBe(true);
  });

  test("a job that fragments finishes with the tip for its message alone", async (context) => {
    const run = pytorch("job.py ragged 16", { GPU_MIB: 2300 });
    const { stderr } = await runJob(run);
    const [{ tips }] = cli(["-", "--json"], { input: stderr }).json.reports;
    context.expect((await runJob(run, { lines: linesOfTip(tips[0]) })).hasFinished).toBe(true);
  });

  test.for([
    ["is too large", pytorch("job.py steady 64", { GPU_MIB: 600 }), "hold-less", { job: "job.py steady 4" }],
    [
      "runs beside another process",
      pytorch("job.py steady 16", { GPU_MIB: 4096, GPU_TAKEN_MIB: 3900 }),
      "other-process",
      { env: { GPU_MIB: 4096 } },
    ],
  ])("a job that %s gets no line, and what is asked for works", async ([, run, tip, change], context) => {
    const { hasFinished, screen, trace } = await recordJob(run, context);
    context.expect([hasFinished, printedFixes(screen)], screen).toEqual([false, []]);
    context.expect(trace.outcome.failure.tips[0].id).toBe(tip);
    context.expect((await runJob({ ...run, ...change })).hasFinished).toBe(true);
  });

  test.for([
    ["a caught failure", "awkward.py caught", "", 1, "caught"],
    ["the workers of a DataLoader", "awkward.py loader", "", 1, "none-failed"],
    [
      "torchrun",
      "-m torch.distributed.run --standalone --nproc-per-node 2 awkward.py plain",
      "",
      2,
      "none-failed",
    ],
    ["a history of the job's own", "awkward.py own-history", "", 1, "cut-short"],
    [
      "a history that the job starts first",
      "awkward.py plain",
      "torch.cuda.memory._record_memory_history()",
      1,
      "none-failed",
    ],
    [
      "a missing observer",
      "awkward.py plain",
      "del torch._C._cuda_attach_out_of_memory_observer",
      1,
      "none-failed",
    ],
  ])("record copes with %s", async ([name, job, BEFORE, processes, reason], context) => {
    const { hasFinished, folder, trace, screen } = await recordJob(pytorch(job, { BEFORE }), context);
    context
      .expect([hasFinished, readdirSync(join(folder, "profiles")).length, trace.outcome.reason])
      .toEqual([true, processes, reason]);
    context.expect(screen.includes("no hook for failures")).toBe(name === "a missing observer");
  });

  test("without its history a job still runs, and the folder says why it is empty", async (context) => {
    const run = pytorch("awkward.py plain", { BEFORE: "del torch._C._cuda_record_memory_history" });
    const { hasFinished, screen } = await recordJob(run, context);
    context
      .expect([hasFinished, screen])
      .toEqual([true, context.expect.stringContaining("The profiler failed")]);
  });

  test("a job that is killed after its failure leaves the snapshot of that", async (context) => {
    const BEFORE = "sys.excepthook = lambda *_: os.kill(os.getpid(), 9)";
    const { trace } = await recordJob(pytorch("awkward.py caught-then-large", { BEFORE }), context);
    context.expect(trace.outcome.state).toBe("fails");
  });
});
