import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { plural } from "../../base/units.js";
import { chunkAt, drawPool, FILLS, POOL_ROW_HEIGHT, pointOf } from "../draw/pool-map.js";
import { palette } from "../shell/theme.js";
import { Swatch, useCanvas } from "../shell/widgets.js";
import { type Client, useAnswer } from "../shell/worker-client.js";
import type { MomentView } from "../worker/moment-view.js";
import { CHUNK_KIND, type PoolPicture } from "../worker/pool-picture.js";
import { ChunkFacts, Stack, Tooltip } from "./chunk-facts.js";

const PICTURES_SHOWN = 12;
const KIND_NAMES = [
  [CHUNK_KIND.upperEnd, "in use at the upper end"],
  [CHUNK_KIND.gap, "the gap between the ends"],
  [CHUNK_KIND.unknown, "unknown"],
  [CHUNK_KIND.pending, "pending: freed, but another stream uses it"],
  [CHUNK_KIND.hole, "hole: addresses with no memory"],
] as const;

/** The pool's pictures, their legend, and the chunk that was last clicked. */
export function PoolMaps({ client, moment }: { client: Client; moment: MomentView }): JSX.Element {
  const { pictures, report, terms } = moment;
  const [picked, setPicked] = useState<{ moment: MomentView; index: number } | null>(null);
  const index = picked?.moment === moment ? picked.index : -1;
  const chunk = useAnswer(() => client.call("chunk", index), [index, moment]);
  const [showsAll, setShowsAll] = useState(false);
  return (
    <>
      {pictures.slice(0, showsAll ? undefined : PICTURES_SHOWN).map((picture, at) => (
        <PoolMap
          key={at}
          client={client}
          picture={picture}
          onPick={(own) => setPicked({ moment, index: own })}
        />
      ))}
      {!showsAll && pictures.length > PICTURES_SHOWN && (
        <button type="button" onClick={() => setShowsAll(true)}>
          Show {plural(pictures.length - PICTURES_SHOWN, "smaller part")}
        </button>
      )}
      <ul class="legend">
        <Swatch kind="used">{terms.inUse}</Swatch>
        <Swatch kind="padded">padding</Swatch>
        <Swatch kind="free">free</Swatch>
        {KIND_NAMES.filter(([own]) => pictures.some(({ kind }) => kind.includes(own))).map(([kind, name]) => (
          <Swatch key={kind} colour={palette.value.fills[FILLS[kind]]}>
            {name}
          </Swatch>
        ))}
        <Swatch kind="edge">{terms.region} boundary</Swatch>
        {report?.verdict === "fragmentation" && <Swatch kind="blocker">in the way</Swatch>}
      </ul>
      {index >= 0 && chunk && (
        <section class="selection" aria-label={`Selected ${terms.chunk}`} aria-live="polite">
          <ChunkFacts chunk={chunk} />
          <Stack chunk={chunk} />
        </section>
      )}
    </>
  );
}

function PoolMap({
  client,
  picture,
  onPick,
}: {
  client: Client;
  picture: PoolPicture;
  onPick(index: number): void;
}): JSX.Element {
  const [canvas, { width }] = useCanvas(
    (context, size) => drawPool(context, size.width, picture, palette.value),
    [picture, palette.value],
  );
  const [hover, setHover] = useState<{ x: number; y: number; at: number } | null>(null);
  const indexOf = (at = -1): number => picture.index[at] ?? -1;
  const chunk = useAnswer(() => hover && client.call("chunk", indexOf(hover.at)), [hover?.at, picture]);
  const point = ({ offsetX: x, offsetY: y }: PointerEvent): void =>
    setHover({ x, y, at: chunkAt(width, picture, x, y) });
  const mark = hover && chunk && hover.at >= 0 && pointOf(width, picture, hover.at);
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Enter") onPick(indexOf(hover?.at));
    const last = picture.kind.length - 1;
    const from = hover?.at ?? -1;
    const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: last }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    const at = Math.max(0, Math.min(last, to));
    setHover({ ...pointOf(width, picture, at), at });
  };
  return (
    <>
      {picture.title && <p class="strip">{picture.title}</p>}
      <div class="chart" aria-live="polite">
        <canvas
          ref={canvas}
          class="pool"
          style={{ height: `${picture.rows * POOL_ROW_HEIGHT + 2}px` }}
          role="img"
          aria-label="The pool, in order of address. The arrow keys go from chunk to chunk, and Enter picks one."
          tabIndex={0}
          onKeyDown={onKeyDown}
          onBlur={() => setHover(null)}
          onPointerMove={point}
          onPointerDown={point}
          onClick={({ offsetX, offsetY }) => onPick(indexOf(chunkAt(width, picture, offsetX, offsetY)))}
          onPointerLeave={() => setHover(null)}
        />
        {mark && (
          <div class="outline" style={{ left: `${mark.x}px`, top: `${mark.y - 8}px`, height: "16px" }} />
        )}
        {hover && chunk && (
          <Tooltip x={hover.x} y={hover.y} width={width}>
            <ChunkFacts chunk={chunk} />
          </Tooltip>
        )}
      </div>
    </>
  );
}
