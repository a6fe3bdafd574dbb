import { COLUMN_KEYS } from "../model/events.js";
import type { Format } from "./format.js";
import { cellText, columnIndexes, findDelimiter, readTable } from "./rows/csv-table.js";
import { blankRow, EventRows } from "./rows/event-rows.js";

const REQUIRED = ["event", "id", "bytes"] as const;

/** Two of the three are enough, so that a missing column is reported as that. */
function isHeader(names: string[]): boolean {
  return REQUIRED.filter((name) => names.includes(name)).length >= 2;
}

/** bfc-sim's own table of events. */
export const traceCsv: Format = {
  name: "csv",
  detect: (head) => findDelimiter(head, isHeader) !== undefined,
  async read(input, options) {
    const rows = new EventRows(options, findDelimiter(input.head, isHeader) === ",");
    await readTable(input, {
      isHeader,
      onSetting: (key, value, mayBeRemark) => rows.header.set(key, value, mayBeRemark),
      onHeader(names) {
        const indexes = Object.values(columnIndexes(names, COLUMN_KEYS, REQUIRED));
        const row = blankRow();
        return (cells) => {
          for (let at = 0; at < row.length; at++)
            if (indexes[at] >= 0) row[at] = cellText(cells[indexes[at]]);
          rows.add(row);
        };
      },
    });
    return { traces: [rows.build()] };
  },
};
