import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { beforeAll, test } from "vitest";
import { cli, root } from "../support/files.js";
import { LLM_CASES, llmArguments, llmFlags } from "../support/llm-cases.js";
import { printedFixes, runJob } from "./stacks.js";

const MiB = 2 ** 20;

beforeAll(() => {
  execFileSync(join(root, "test/stacks/stand-in/build"), ["pytorch"]);
});

test.concurrent.for(LLM_CASES)(
  "$name has the stated peak and smallest card, and finishes as fit advises for the workload",
  async ({ options, peak, card }, { expect }) => {
    const job = `llm.py ${llmArguments(options)}`;
    const on = (GPU_MIB, lines = []) => runJob({ framework: "pytorch", job, env: { GPU_MIB } }, { lines });
    const { stdout } = await on(card);
    // A smaller card leaves other blocks to reuse, and so a little other padding.
    expect(/peak allocated (\d+)/.exec(stdout)[1] / MiB / peak).toBeCloseTo(1, 3);
    expect((await on(card - 2)).hasFinished).toBe(false);

    const fit = ["fit", "llm", ...llmFlags(options)];
    const advised = cli([...fit, "--json"]).json.recommendation.changes.limit / MiB;
    expect((await on(advised, printedFixes(cli(fit).stdout)[0])).hasFinished).toBe(true);
  },
);
