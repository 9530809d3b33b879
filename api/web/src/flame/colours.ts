import type { Theme } from "../lib/theme";
import { changeOf, type Call, type Func, type Profile } from "./profile";

export interface Shade {
  /** Names it in a URL. */
  id: string;
  label: string;
  hue: number;
  saturation: number;
}

const NATIVE: Shade = { id: "native", label: "Native", hue: 24, saturation: 95 };
const INLINED: Shade = { id: "inlined", label: "Inlined", hue: 42, saturation: 92 };
const GROUP: Shade = { id: "group", label: "", hue: 220, saturation: 14 };
const KINDS: Shade[] = [
  NATIVE,
  INLINED,
  { id: "kernel", label: "Kernel", hue: 208, saturation: 75 },
  { id: "python", label: "Python", hue: 140, saturation: 50 },
  { id: "java", label: "Java", hue: 340, saturation: 75 },
  { id: "javascript", label: "JavaScript", hue: 268, saturation: 70 },
  { id: "jit", label: "Other JIT", hue: 178, saturation: 50 },
  { id: "unnamed", label: "No name", hue: 30, saturation: 10 },
];
const GREW: Shade = { id: "grew", label: "Share grew", hue: 4, saturation: 88 };
const SHRANK: Shade = { id: "shrank", label: "Share shrank", hue: 215, saturation: 88 };

/** A change of share that gets the deepest colour. Below it, noise between equal selections stays pale. */
const STRONG_CHANGE = 0.1;

export const shadeOf = (func: Func): Shade => KINDS.find(({ id }) => id === func.kind) ?? GROUP;
export const callShadeOf = (call: Call) =>
  call.isInlined && call.func.kind === "native" ? INLINED : shadeOf(call.func);

/** The shades that a profile's graph uses. */
export function legendOf(profile: Profile): Shade[] {
  if (profile.hasBase) return [GREW, SHRANK];
  const used = new Set(profile.functions.map(shadeOf));
  if (profile.hasInlined) used.add(INLINED);
  return KINDS.filter((shade) => used.has(shade));
}

export const swatchColour = ({ hue, saturation }: Shade) => `hsl(${hue} ${saturation}% 58%)`;

export const PALETTES = {
  light: { text: "#1c1917", dimText: "#7b818c", dim: "#eceef1", rest: "#d9dce1", chosen: "#4f46e5" },
  dark: { text: "#f7f5f2", dimText: "#8a919d", dim: "#23272f", rest: "#363b45", chosen: "#5f58f0" },
};

export function colourOf(profile: Profile, call: Call, theme: Theme): string {
  const isDark = theme === "dark";
  if (profile.hasBase) {
    const change = changeOf(profile, call.total);
    const strength = Math.min(1, Math.sqrt(Math.abs(change) / STRONG_CHANGE));
    const { hue, saturation } = change > 0 ? GREW : SHRANK;
    return `hsl(${hue} ${saturation * Math.min(1, 2 * strength) * (isDark ? 0.7 : 1)}% ${isDark ? 22 + 22 * strength : 91 - 22 * strength}%)`;
  }
  // Neighbours differ a little, and a function looks the same in every graph.
  const { hash } = call.func;
  const { hue, saturation } = callShadeOf(call);
  const lightness = (isDark ? 33 : saturation < 20 ? 83 : 74) + ((hash >>> 8) % 7) - 3;
  return `hsl(${hue + (hash % 9) - 4} ${saturation * (isDark ? 0.72 : 1)}% ${lightness}%)`;
}
