// Rewrites of a 2.19 report into what other versions write, and into what happens to a log on its way to a forum.
const PREFIX = /^\S+ \S+ ([IW]) \S+\] /gm;
const CHUNK = /(InUse|Free ) at (\w+) of size (\d+)(?: by op .*? step \d+)? next (\d+).*/g;
const without = (text, pattern) =>
  text
    .split("\n")
    .filter((line) => !pattern.test(line))
    .join("\n");

function version1_13(text) {
  return without(text, /Next region|in pool|dump for|If the cause|^Current|Reserved:|LargestFree/)
    .replace(/ \(rounded to.*/, ".  Current allocation summary follows.")
    .replace(
      CHUNK,
      (_, state, at, size) => `${state === "InUse" ? "Chunk" : state} at 0x${at} of size ${size}`,
    );
}

function version0(text) {
  const [header, ...lines] = version1_13(text).trimEnd().split("\n");
  const free = lines
    .filter((line) => line.includes("Free  at"))
    .map((line) => line.replace("Free  at", "Free at"));
  const rest = lines.filter((line) => !line.includes("Free  at"));
  rest.splice(
    rest.findIndex((line) => line.includes("Summary of")),
    0,
    ...free,
  );
  const request = header
    .replace(/Allocator \(.*\) ran/, "Ran")
    .replace(/Current.*/, "See logs for memory state.");
  return `${[...rest, request].join("\n")}\n`.replace(
    /Total Chunks: (\d+), Chunks in use: (\d+)/g,
    (_, all, used) => `Total Chunks: ${all - used}, Chunks in use: 0`,
  );
}

export const DIALECTS = {
  "2.19": (text) => text,
  "1.15": (text) =>
    without(text, /dump for|Reserved:|LargestFree/)
      .replace(/requested by op.*/, ".  Current allocation summary follows.")
      .replace(CHUNK, "$1 at 0x$2 next $4 of size $3")
      .replace("Total bytes in pool", "total_region_allocated_bytes_"),
  windows: (text) =>
    text
      .replace(
        PREFIX,
        "2019-06-18 18:00:08.811138: $1 T:\\src\\tensorflow\\core\\common_runtime\\bfc_allocator.cc:275] ",
      )
      .replace(
        CHUNK,
        (_, state, at, size, next) =>
          `${state} at ${at.toUpperCase().padStart(16, "0")} next ${next} of size ${size}`,
      ),
  "1.13": version1_13,
  "0.12": version0,
};

const eachLine = (prefix) => (text) => text.replace(/^/gm, prefix);

/** None of these loses a figure. */
export const HARMLESS = {
  none: (text) => text,
  "no prefix": (text) => text.replace(PREFIX, ""),
  abseil: (text) => text.replace(PREFIX, "$10623 18:20:12.602631 2860192 bfc_allocator.cc:514] "),
  elixir: (text) => text.replace(PREFIX, "\n13:21:27.502 [warning] "),
  quoted: eachLine("> "),
  commented: eachLine("# "),
  indented: eachLine("    "),
  ranked: eachLine("[1,0]<stderr>:"),
  crlf: (text) => text.replaceAll("\n", "\r\n"),
  "collapsed spaces": (text) => text.replace(/[ \t]+/g, " "),
  "one line": (text) => text.replaceAll("\n", " "),
  "glued to a progress bar": (text) => ` 1/32 [>.....] - ETA: 10:37\r51%|██▊ | 481/938${text}`,
  coloured: (text) => text.replace(/^(.*)$/gm, "\x1b[31m$1\x1b[0m").replace(/of size /g, "of size \x1b[1m"),
  decoys: (text) =>
    `Size: 4096\nLimit: 7\n${"_".repeat(100)}\n${text.replace(/\n(?=.*Summary of)/, "\n Size: 12 B\n")}${"*".repeat(100)}\n`,
  notebook: (text) => JSON.stringify({ cells: [{ outputs: [{ text: text.split(/(?<=\n)/) }] }] }, null, 1),
  "cloud log": (text) =>
    text
      .split("\n")
      .map((textPayload) => JSON.stringify({ textPayload, severity: "ERROR" }))
      .join("\n"),
  "json log": (text) =>
    text
      .split(/(?<=\n)/)
      .map((log) => JSON.stringify({ log }))
      .join("\n"),
};
