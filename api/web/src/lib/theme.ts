import { useSyncExternalStore } from "react";
import { storedValue } from "./stored";

export type Theme = "light" | "dark";

const chosen = storedValue("anneal.theme");
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

const systemTheme = (): Theme => (systemIsDark.matches ? "dark" : "light");

function followSystem(notify: () => void) {
  systemIsDark.addEventListener("change", notify);
  return () => systemIsDark.removeEventListener("change", notify);
}

export function useTheme(): Theme {
  const system = useSyncExternalStore(followSystem, systemTheme);
  const choice = chosen.useValue();
  return choice === "light" || choice === "dark" ? choice : system;
}

/** Choosing the system's own theme goes back to following the system. */
export function setTheme(theme: Theme) {
  chosen.set(theme === systemTheme() ? null : theme);
}

/** For canvases, which cannot read the style sheets. */
export const CANVAS_FONT = "12px Inter, system-ui, sans-serif";
