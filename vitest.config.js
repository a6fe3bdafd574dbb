import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const project = (name, include, exclude = []) => ({ extends: true, test: { name, include, exclude } });

export default defineConfig({
  resolve: {
    alias: [
      {
        find: "bfc-sim/fast-check",
        replacement: fileURLToPath(new URL("src/fixtures/arbitraries.ts", import.meta.url)),
      },
      { find: /^bfc-sim$/, replacement: fileURLToPath(new URL("src/index.ts", import.meta.url)) },
    ],
  },
  test: {
    setupFiles: ["test/support/setup.ts"],
    maxWorkers: "100%",
    // A job that runs out of memory first waits ten seconds for a free, so several can share a core.
    maxConcurrency: 4,
    // Only a guard against hangs: no test asserts on time.
    testTimeout: 600_000,
    hookTimeout: 1_200_000,
    projects: [
      project(
        "unit",
        ["test/**/*.test.ts"],
        ["test/oracle/**", "test/package/**", "test/browser/**", "test/stacks/**"],
      ),
      project("stacks", ["test/stacks/*.test.ts"]),
      project("oracle", ["test/oracle/*.test.ts"]),
      project("browser", ["test/browser/*.test.ts"]),
      project("package", ["test/package/*.test.ts"]),
    ],
  },
});
