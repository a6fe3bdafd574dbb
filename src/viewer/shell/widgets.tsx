import type { ComponentChildren, JSX, RefObject } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/errors.js";
import { formatBytes, MiB, parseSize } from "../../base/units.js";
import { SETTINGS, type SettingName, type Settings } from "../../families/settings.js";

export interface Size {
  width: number;
  height: number;
}

/** A canvas that CSS sizes. It is drawn in CSS pixels, again whenever its size or `inputs` change. */
export function useCanvas(
  draw: (context: CanvasRenderingContext2D, size: Size) => void,
  inputs: unknown[],
): [RefObject<HTMLCanvasElement | null>, Size] {
  const ref = useRef<HTMLCanvasElement | null>(null);
  const [size, setSize] = useState<Size>({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) =>
      setSize({ width: Math.floor(contentRect.width), height: Math.floor(contentRect.height) }),
    );
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    const context = ref.current?.getContext("2d", { willReadFrequently: true });
    if (!context || size.width === 0) return;
    const scale = Math.min(2, devicePixelRatio);
    const { canvas } = context;
    const [width, height] = [Math.floor(size.width * scale), Math.floor(size.height * scale)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.setTransform(scale, 0, 0, scale, 0, 0);
    context.clearRect(0, 0, size.width + 1, size.height + 1);
    draw(context, size);
    canvas.dataset.frame = String(Number(canvas.dataset.frame ?? 0) + 1);
  }, [size, ...inputs]);
  return [ref, size];
}

/** A button that keeps the focus when it can no longer be used, which a disabled one loses. */
export function Action({
  isOff,
  onClick,
  ...rest
}: {
  isOff: boolean;
  onClick(): void;
  children: ComponentChildren;
  "aria-pressed"?: boolean;
}): JSX.Element {
  return <button type="button" aria-disabled={isOff} onClick={isOff ? undefined : onClick} {...rest} />;
}

export function Choice<Value extends string>(props: {
  label: string;
  value: Value;
  options: [Value, string][];
  onChange(value: Value): void;
}): JSX.Element {
  const name = useId();
  return (
    <fieldset class="choice">
      <legend>{props.label}</legend>
      {props.options.map(([value, label]) => (
        <label key={value}>
          <input
            type="radio"
            name={name}
            checked={value === props.value}
            onChange={() => props.onChange(value)}
          />
          <span>{label}</span>
        </label>
      ))}
    </fieldset>
  );
}

export function Check(props: {
  label: string;
  checked: boolean;
  onChange(checked: boolean): void;
}): JSX.Element {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={props.checked}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      {props.label}
    </label>
  );
}

/** The control for one setting, by its kind. A new `edition` drops any text that was typed and refused. */
export function SettingField(props: {
  name: SettingName;
  settings: Settings;
  edition?: string;
  onChange(changes: Partial<Settings>): void;
}): JSX.Element {
  const [setting, value] = [SETTINGS[props.name], props.settings[props.name] as never];
  const [label, onChange] = [
    setting.label ?? props.name,
    (next: unknown) => props.onChange({ [props.name]: next }),
  ];
  if (setting.kind === "size")
    return <SizeField key={props.edition} label={label} value={value} onChange={onChange} />;
  if (setting.kind === "text")
    return (
      <TextField
        key={props.edition}
        label={label}
        value={value}
        example={setting.example}
        onCommit={(text) => {
          setting.check(text);
          onChange(text);
        }}
      />
    );
  if (setting.kind === "switch") return <Check label={label} checked={value} onChange={onChange} />;
  return setting.kind === "choice" ? (
    <label>
      {label}
      <select value={value} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
        {setting.choices.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </label>
  ) : (
    <label key={props.edition}>
      {label}
      <input
        type="number"
        min={0}
        max={1}
        step="any"
        defaultValue={value}
        onChange={({ currentTarget: input }) => input.reportValidity() && onChange(Number(input.value))}
      />
    </label>
  );
}

/** Takes a size as the command line does. It shows the value exactly, in a unit only if that loses nothing. */
export function SizeField(props: {
  label: string;
  value: number | undefined;
  onChange(bytes: number): void;
  /** For a size that may be left out. */
  onClear?(): void;
}): JSX.Element {
  const { value } = props;
  return (
    <TextField
      label={props.label}
      value={value === undefined ? "" : exactText(value)}
      example="such as 1 GiB"
      onCommit={(text) =>
        props.onClear && text.trim() === "" ? props.onClear() : props.onChange(parseSize(text))
      }
    />
  );
}

function exactText(bytes: number): string {
  if (parseSize(formatBytes(bytes)) === bytes) return formatBytes(bytes);
  return bytes % MiB === 0 ? `${bytes / MiB} MiB` : `${bytes} B`;
}

/** Text that `onCommit` throws on stays in the field, beside the error. */
function TextField(props: {
  label: string;
  value: string;
  example: string;
  onCommit(text: string): void;
}): JSX.Element {
  const [draft, setDraft] = useState<{ text: string; error: string | null } | null>(null);
  useLayoutEffect(() => setDraft(null), [props.value]);
  const commit = (text: string): void => {
    try {
      setDraft(null);
      props.onCommit(text);
    } catch (error) {
      setDraft({ text, error: messageOf(error) });
    }
  };
  return (
    <span class="field">
      <label>
        {props.label}
        <input
          size={Math.max(13, props.example.length)}
          placeholder={props.example}
          value={draft?.text ?? props.value}
          aria-invalid={Boolean(draft?.error)}
          onInput={(event) => setDraft({ text: event.currentTarget.value, error: null })}
          onChange={(event) => commit(event.currentTarget.value)}
        />
      </label>
      {draft?.error && <small role="alert">{draft.error}</small>}
    </span>
  );
}

/** A sentence of the analysis, which puts names between backticks. */
export function Prose({ text }: { text: string }): JSX.Element {
  return (
    <>
      {text.split(/`([^`]{1,500})`/).map((part, at) => (at % 2 === 0 ? part : <code key={at}>{part}</code>))}
    </>
  );
}

export function Swatch({
  colour,
  kind,
  children,
}: {
  colour?: string;
  kind?: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <li>
      <i class={kind} style={{ backgroundColor: colour }} />
      {children}
    </li>
  );
}

/** Rows whose value is null are left out. */
export function Facts({ rows }: { rows: [label: string, value: string | null][] }): JSX.Element {
  return (
    <dl class="facts">
      {rows.map(
        ([label, value]) =>
          value !== null && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export const bytesOrNull = (bytes: number | null | undefined): string | null =>
  bytes == null ? null : formatBytes(bytes);

export function download(name: string, bytes: Uint8Array): void {
  const href = URL.createObjectURL(new Blob([bytes as Uint8Array<ArrayBuffer>]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
