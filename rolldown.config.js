import { isAbsolute } from "node:path";
import { defineConfig } from "rolldown";

// Bundled for speed: V8 does not fold a constant that one module imports from another, and Node is slow to load many files.
export default defineConfig({
  input: {
    index: "src/index.ts",
    "fixtures/arbitraries": "src/fixtures/arbitraries.ts",
    "cli/main": "src/cli/main.ts",
    "cli/sweep-worker": "src/cli/sweep-worker.ts",
  },
  platform: "neutral",
  external: (id) => !id.startsWith(".") && !id.startsWith("src/") && !isAbsolute(id),
  optimization: { inlineConst: { mode: "all", pass: 3 } },
  output: { dir: "dist", cleanDir: true, chunkFileNames: "chunks/[name].js", minifyInternalExports: false },
});
