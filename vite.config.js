import { defineConfig } from "vite";
import { viteSingleFile } from "vite-plugin-singlefile";

// Builds the page as one file, which `bfc-sim view` fills with data.
export default defineConfig({
  root: "src/viewer",
  logLevel: "warn",
  plugins: [viteSingleFile()],
  build: {
    outDir: "../../dist/viewer",
    emptyOutDir: false,
    target: "esnext",
    modulePreload: false,
    license: { fileName: "licenses.md" },
  },
});
