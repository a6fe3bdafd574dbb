import { fstatSync, lstatSync, readdirSync, readlinkSync } from "node:fs";
import { groupBy } from "../../base/arrays.js";

const WRITABLE = 0o200;

/**
 * The descriptors above standard error that this process was started with. Node hides them from its
 * children, and mixes in its own: event queues, which are no kind of file, and pipes to itself.
 */
export function inheritedDescriptors(): number[] {
  const open = readdirSync("/dev/fd").flatMap((name) => {
    try {
      const stats = fstatSync(Number(name));
      const isFile = (stats.mode & 0o170000) !== 0;
      const isNamed =
        lstatSync(`/dev/fd/${name}`).isSymbolicLink() && readlinkSync(`/dev/fd/${name}`).startsWith("/");
      const pipe = stats.isFIFO() && !isNamed && `${stats.dev} ${stats.ino}`;
      const access = lstatSync(`/dev/fd/${name}`).mode & WRITABLE;
      return Number(name) > 2 && isFile ? { descriptor: Number(name), pipe, access } : [];
    } catch {
      // The listing's own descriptor is closed by now.
      return [];
    }
  });
  return [...groupBy(open, ({ pipe }) => pipe)]
    .filter(([pipe, ends]) => !pipe || ends.every(({ access }) => access === ends[0].access))
    .flatMap(([, ends]) => ends.map(({ descriptor }) => descriptor));
}
