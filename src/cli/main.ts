#!/usr/bin/env node
import { fstatSync, readFileSync, writeFileSync } from "node:fs";

const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));

for (const stream of [process.stdout, process.stderr]) {
  // Node takes a short write to a file for a whole one, so a full disk would cut the output in silence.
  if (fstatSync(stream.fd).isFile()) {
    stream._write = (piece: Uint8Array, _encoding, done): void => {
      try {
        writeFileSync(stream.fd, piece);
        done();
      } catch (error) {
        done(error as Error);
      }
    };
  }
  stream.on("error", (error: NodeJS.ErrnoException) => {
    // A reader such as `head` has seen enough.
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
