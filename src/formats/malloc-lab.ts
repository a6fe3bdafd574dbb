import { badInput, quote } from "../base/errors.js";
import { formatCount, parseSize } from "../base/units.js";
import { TraceBuilder } from "../model/builder.js";
import type { Format } from "./format.js";
import { LiveIds } from "./live-ids.js";
import { forEachLine } from "./text-stream.js";

const START = /^(?:\d+ ){1,6}[afr] -?\d+ /i;
const NULL_ID = "-1";

/** The `.rep` traces of CS:APP's malloc lab: two or four numbers, then `a ID SIZE`, `f ID` and `r ID SIZE`. */
export const mallocLab: Format = {
  name: "rep",
  detect: ({ text }) => START.test(`${text.slice(0, 4096).replace(/#.*/g, "").trim().replace(/\s+/g, " ")} `),
  async read({ body }, { keepIds }) {
    const out = new TraceBuilder();
    const live = new LiveIds<string>();
    const header: number[] = [];
    let operations = 0;
    const allocate = (id: string, size: string): void => {
      live.set(live.checkUnused(id), out.allocate(parseSize(size)));
      if (keepIds) out.setId(id);
    };

    const lines = await forEachLine(body, (text) => {
      const [verb, id, size, extra] = text.replace(/#.*/, "").trim().toLowerCase().split(/\s+/);
      if (verb === "") return;
      if (operations === 0 && /^\d+$/.test(text)) return void header.push(Number(text));
      if (operations++ === 0 && header.length !== 2 && header.length !== 4) {
        throw badInput(`the header has ${header.length} lines, not two or four`);
      }
      if (verb === "a" && size && !extra) return allocate(id, size);
      if (!(verb === "r" && size && !extra) && !(verb === "f" && id && !size)) {
        throw badInput(`${quote(text)} is not one of a ID SIZE, f ID and r ID SIZE`);
      }
      const slot = live.take(id);
      // A realloc of an id that was never used is realloc(NULL), which newer traces have.
      if (slot === undefined && id !== NULL_ID && (verb === "f" || live.wasFreed(id))) throw live.notLive(id);
      // BFC cannot resize, so the new block is taken while the old one is live, as a copy needs.
      if (verb === "r") allocate(id, size);
      if (slot !== undefined) out.free(slot);
    });

    const promised = header[header.length / 2];
    if (operations < promised) {
      throw badInput(
        `line ${lines}: the file is cut off, after ${formatCount(operations)} of its ${formatCount(promised)} operations`,
      );
    }
    return { traces: [out.build()] };
  },
};
