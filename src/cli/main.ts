#!/usr/bin/env node
import { readFileSync } from "node:fs";

const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));

// A reader such as `head` has seen enough.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") console.error(`bfc-sim: cannot write the output: ${error.message}`);
    process.exit(error.code === "EPIPE" ? process.exitCode : 2);
  });
}

// Answered before the program loads, which takes longer than Node takes to start.
if (process.argv[2] === "--version") {
  console.log(version);
} else {
  const { runProgram } = await import("./program.js");
  await runProgram(version);
}
