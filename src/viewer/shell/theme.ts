import { computed, effect, signal } from "@preact/signals";
import { PALETTES } from "../draw/palette.js";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
export const isDark = signal(prefersDark.matches);
prefersDark.addEventListener("change", () => {
  isDark.value = prefersDark.matches;
});

export const palette = computed(() => PALETTES[isDark.value ? "dark" : "light"]);

effect(() => {
  const { style } = document.documentElement;
  const { fills, free, unmapped, failure } = palette.value;
  style.colorScheme = isDark.value ? "dark" : "light";
  for (const [name, colour] of Object.entries({ used: fills[0], padded: fills[4], free, unmapped, failure }))
    style.setProperty(`--${name}`, colour);
});
