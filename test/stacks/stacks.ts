import { execFile } from "node:child_process";
import { join } from "node:path";
import { bin, cli, root, scratch } from "../support/files.js";

const RUN = join(root, "test/stacks/stand-in/run");
const isShell = (line) => /^(?:export|unset) /.test(line);

export const memoryLimit = (mebibytes) =>
  `tf.config.set_logical_device_configuration(tf.config.list_physical_devices("GPU")[0], [tf.config.LogicalDeviceConfiguration(memory_limit=${mebibytes})])`;

/**
 * Runs a job on the stand-in GPU, after pasting some lines as a user would: the shell's into the shell, and
 * Python's before the first op, in place of the job's own. With `folder`, it is recorded there.
 */
export function runJob({ framework, job, env = {} }, { lines = [], folder = null } = {}) {
  const python = lines.filter((line) => !isShell(line) && !line.startsWith("#")).join("\n");
  const recorder = folder ? `"${process.execPath}" "${bin}" record -o "${folder}" --` : "";
  const script = [...lines.filter(isShell), `${recorder} "${RUN}" ${framework} python ${job}`].join("\n");
  const options = {
    cwd: join(root, "test/stacks/jobs", framework),
    env: { ...process.env, ...env, ...(python && { BEFORE: python }), PYTHONDONTWRITEBYTECODE: "1" },
    maxBuffer: 2 ** 28,
  };
  return new Promise((resolve) => {
    execFile("bash", ["-c", script], options, (_, stdout, stderr) =>
      resolve({ hasFinished: /^finished/m.test(stdout), stdout, stderr }),
    );
  });
}

/** Records a job, and gives what bfc-sim then says of it. */
export async function recordJob(run, { onTestFinished }, lines = []) {
  const folder = join(scratch({}, onTestFinished), "run");
  const { hasFinished, stdout } = await runJob(run, { folder, lines });
  const { traces, reports, main } = cli([folder, "--json"]).json;
  return { folder, hasFinished, stdout, reports, trace: traces[main?.trace], screen: cli([folder]).stdout };
}

/** The lines of each fix, as they stand on the screen. */
export function printedFixes(screen) {
  return [...screen.matchAll(/^# (?:JAX|TensorFlow|PyTorch)\n((?:(?!- ).+\n)+)/gm)].map(([, lines]) =>
    lines.trimEnd().split("\n"),
  );
}

/** The variables that a tip sets and unsets, as lines for the shell. */
export function linesOfTip({ text }) {
  return [
    ...Array.from(text.matchAll(/\bunset ([A-Z_]+)/gi), ([, name]) => `unset ${name}`),
    ...Array.from(text.matchAll(/\b[A-Z_]{8,}=\w+(?:\.\d+|:\w+)?/g), ([setting]) => `export ${setting}`),
  ];
}
