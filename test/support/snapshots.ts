import { BfcAllocator, VirtualDevice } from "bfc-sim";
import { readContents } from "../../src/formats/read.js";
import { bytesOf } from "./files.js";

export async function snapshotsOf(source) {
  const snapshots = [];
  await readContents(typeof source === "string" ? bytesOf(source) : source, {
    onSnapshot: (one) => snapshots.push(one),
  });
  return snapshots;
}

export const layoutOf = (chunks) =>
  chunks.map(({ address, size, inUse }) => [Number(address), Number(size), inUse]);

/** A full pool drawn as text, in KiB: `a` is a live chunk of op a, and `.` is free. `aa` is one chunk of 2 KiB. */
export function poolOf(picture, options = {}) {
  const allocator = new BfcAllocator({
    limit: picture.length * 1024,
    allowGrowth: false,
    fragmentationFraction: 1e-9,
    device: new VirtualDevice({ base: 0x100000 }),
    ...options,
  });
  const runs = picture
    .match(/(.)\1*/g)
    .map((run) => [run, allocator.allocate(run.length * 1024, { opName: run[0] })]);
  for (const [run, address] of runs) if (run[0] === ".") allocator.free(address);
  return allocator;
}
