import { formatBytes, formatCount, formatLimit, formatPercent } from "../../base/units.js";
import { goesWithoutSaying, SETTINGS, type SettingName } from "../../families/settings.js";
import { SHOWN_SETTINGS, SWEPT_SETTINGS, type SweepRow } from "../../questions/sweep/sweep.js";
import { type TableColumn, table } from "../terminal.js";

/** A setting that is only shown is left out while it goes without saying. */
function shownIn(rows: SweepRow[]): SettingName[] {
  return SHOWN_SETTINGS.filter((name) =>
    rows.some((row) => name in row && !goesWithoutSaying(name, row[name as keyof SweepRow])),
  );
}

export function sweepTable(rows: SweepRow[]): Iterable<string> {
  const limits = new Set(rows.map((row) => row.limit));
  const formatSize = new Set(Array.from(limits, formatLimit)).size < limits.size ? formatCount : formatLimit;
  const settings = [...SWEPT_SETTINGS.filter((name) => name in rows[0]), ...shownIn(rows)].map(
    (name): TableColumn<SweepRow> => {
      const { kind, label = name } = SETTINGS[name];
      const text = (value: unknown): string =>
        kind === "size"
          ? formatSize(value as number)
          : kind === "switch"
            ? value
              ? "on"
              : "off"
            : String(value) || "(defaults)";
      return {
        title: label,
        left: kind !== "size" && kind !== "fraction",
        cell: (row) => text(row[name as keyof SweepRow]),
      };
    },
  );
  return table(rows, [
    ...settings,
    {
      title: "Result",
      left: true,
      cell: ({ firstFailure: at }) => (at ? `fails at event ${formatCount(at.event)}` : "fits"),
    },
    { title: "Peak", cell: (row) => formatBytes(row.peakBytesInUse) },
    { title: "Pool", cell: (row) => formatBytes(row.peakPoolBytes) },
    { title: "Regions", cell: (row) => formatCount(row.regions) },
    {
      title: "Fragmentation",
      cell: (row) => (row.fragmentation === null ? "-" : formatPercent(row.fragmentation)),
    },
  ]);
}

export function sweepCsv(rows: SweepRow[]): string[] {
  const flat = rows.map(
    ({ firstFailure, ...row }): Record<string, unknown> => ({
      ...row,
      failedEvent: firstFailure?.event,
      failedBytes: firstFailure?.requestedBytes,
    }),
  );
  const names = [
    ...Object.keys(flat[0]).filter((name) => !SHOWN_SETTINGS.includes(name as SettingName)),
    ...shownIn(rows),
  ];
  return [names, ...flat.map((row) => names.map((name) => row[name]))].map((cells) =>
    cells.map((cell) => (String(cell).includes(",") ? `"${cell}"` : cell)).join(","),
  );
}
