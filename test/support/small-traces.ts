import fc from "fast-check";

/** A few allocations of one to six units, with frees and frontiers among them. */
export const smallSteps = (unit) =>
  fc.array(fc.tuple(fc.nat(9), fc.nat(5)), { minLength: 6, maxLength: 22, size: "max" }).map((draws) => {
    const live = [];
    return draws.map(([kind, n], id) => {
      if (kind === 9 && id > 0) return { frontier: n + 1 };
      if (kind >= 5 && live.length > 0) return { id: live.splice(n % live.length, 1)[0] };
      live.push(id);
      return { id, bytes: (n + 1) * unit - (kind === 1 ? 100 : 0) };
    });
  });

export function csvOfSteps(steps) {
  const row = ({ id, bytes, frontier }) =>
    frontier !== undefined
      ? `frontier,,,${frontier}`
      : bytes === undefined
        ? `free,${id},,`
        : `alloc,${id},${bytes},`;
  return ["event,id,bytes,freed_before", ...steps.map(row)].join("\n");
}
