import fc from "fast-check";

// One fixed seed keeps runs repeatable. Set FC_SEED and FC_RUNS to search further.
fc.configureGlobal({ seed: Number(process.env.FC_SEED ?? 1), numRuns: Number(process.env.FC_RUNS ?? 100) });
