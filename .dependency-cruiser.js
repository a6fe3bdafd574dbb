// What each folder of src/ may import, besides itself and base.
const shared = ["model", "families", "dump"];
const layers = {
  base: [],
  allocator: [],
  gen: [],
  model: ["families", "gen"],
  dump: ["allocator", "model", "gen"],
  workloads: ["model", "families"],
  families: ["allocator", "model", "dump"],
  formats: [...shared, "allocator", "gen"],
  questions: shared,
  library: [...shared, "formats", "questions"],
  fixtures: [...shared, "allocator", "gen", "workloads", "formats", "questions"],
  teach: [...shared, "allocator", "gen", "workloads", "formats", "questions"],
};
const rule = (name, from, to) => ({ name, severity: "error", from, to });

export default {
  forbidden: [
    ...Object.entries(layers).map(([layer, allowed]) =>
      rule(
        `layer-${layer}`,
        { path: `^src/${layer}/` },
        { path: "^src/", pathNot: `^src/(${[layer, "base", ...allowed].join("|")})/` },
      ),
    ),
    // The files at the top of families/ are the table of families.
    rule(
      "shared-code-knows-no-family",
      { pathNot: "^src/(families|teach|fixtures)/" },
      { path: "^src/families/[^/]+/" },
    ),
    rule(
      "families-keep-apart",
      { path: "^src/families/([^/]+)/" },
      { path: "^src/families/[^/]+/", pathNot: "^src/families/$1/" },
    ),
    rule(
      "model-takes-only-types",
      { path: "^src/model/" },
      { path: "^src/families/", dependencyTypesNot: ["type-only"] },
    ),
    rule(
      "front-ends-know-no-rules",
      { path: "^src/(cli|viewer)/", pathNot: "^src/viewer/learn/" },
      { path: "^src/allocator/" },
    ),
    rule("node-only-in-cli", { pathNot: "^src/cli/" }, { dependencyTypes: ["core"] }),
    rule("cli-is-on-top", { pathNot: "^src/cli/" }, { path: "^src/cli/" }),
    rule("viewer-is-on-top", { pathNot: "^src/viewer/" }, { path: "^src/viewer/" }),
    rule("no-cycles", {}, { circular: true }),
  ],
  options: { doNotFollow: { path: "node_modules" }, tsPreCompilationDeps: true },
};
