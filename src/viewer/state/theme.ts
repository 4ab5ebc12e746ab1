import { computed, effect, signal } from "@preact/signals";
import { choiceParameter } from "./url.ts";

const systemDark = matchMedia("(prefers-color-scheme: dark)");
const prefersDark = signal(systemDark.matches);
systemDark.addEventListener("change", ({ matches }) => {
  prefersDark.value = matches;
});

const chosen = choiceParameter("theme", ["system", "light", "dark"]);

export const theme = computed(() => {
  if (chosen.value !== "system") return chosen.value;
  return prefersDark.value ? "dark" : "light";
});

effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

export function toggleTheme(): void {
  chosen.set(theme.value === "dark" ? "light" : "dark");
}

/** A colour of theme.css, such as `ink` or `line`, for drawing on a canvas. Redraw when `theme` changes. */
export function themeColor(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
