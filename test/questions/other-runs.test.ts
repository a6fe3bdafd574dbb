import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { cli, example, fixture, scratch } from "../support/files.js";

const json = (...args) => cli([...args, "--json"]).json;
const fileIn = (folder, pattern) =>
  join(
    folder,
    readdirSync(folder, { recursive: true }).findLast((path) => pattern.test(path)),
  );

test("a log that is split between a caught failure and the fatal one is still one run's", () => {
  const folder = fixture("gpu/jax-caught-then-died");
  const text = String(gunzipSync(readFileSync(fileIn(folder, /stderr/))));
  const cut = text.lastIndexOf("\n", text.lastIndexOf("ran out of memory"));
  const cwd = scratch({ whole: text, 1: text.slice(0, cut), 2: text.slice(cut) });
  const outcomes = (...logs) =>
    json(fileIn(folder, /xplane/), ...logs.map((log) => join(cwd, log))).traces.map(
      ({ outcome, cautions }) => [outcome.headline, outcome.failedEvent, cautions],
    );
  expect(outcomes("1", "2")).toEqual(outcomes("whole"));
});

test("another run's failure moves to no other allocator of a profile", () => {
  const profile = fileIn(fixture("gpu/tf-scratch"), /xplane/);
  const log = fileIn(fixture("gpu/tf-held-back"), /stderr/);
  const reasons = (...files) => json(...files).traces.map(({ outcome }) => outcome.reason);
  expect(reasons(profile).length).toBeGreaterThan(1);
  expect(reasons(profile, log)).toEqual(reasons(profile));
});

test("a snapshot that has its own failure lends no cure to another's message", () => {
  const message = fixture("pastes/torch-exhausted.txt");
  const [report] = json(message, fileIn(example("torch-oom"), /end.pickle/)).reports;
  expect(report.remedies).toBeUndefined();
  expect(report.tips).toEqual(json(message).reports[0].tips);
});
