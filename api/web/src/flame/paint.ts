import { CANVAS_FONT, type Theme } from "../lib/theme";
import { colourOf, PALETTES } from "./colours";
import { ROW_HEIGHT, type Frame } from "./layout";
import type { Call, Func, Profile } from "./profile";

export interface Scene {
  profile: Profile;
  rows: Frame[][];
  zoomed: Call;
  /** While there is a search, the other functions are dimmed. */
  matches: Set<Func> | null;
  chosen: Func | undefined;
  theme: Theme;
}

const PADDING = 5;
const NARROWEST_LABEL = 28;
const NARROWEST_LETTER = 3;

function fitted(context: CanvasRenderingContext2D, name: string, room: number): string {
  let text = name.slice(0, room / NARROWEST_LETTER);
  for (let width; text && (width = context.measureText(text === name ? text : `${text}…`).width) > room;)
    text = text.slice(0, Math.min(text.length - 1, Math.ceil((text.length * room) / width)));
  return text === name || !text ? text : `${text}…`;
}

function coloursOf({ profile, zoomed, matches, chosen, theme }: Scene, { call, isRest }: Frame) {
  const palette = PALETTES[theme];
  if (isRest) return { fill: palette.rest, text: palette.dimText };
  if (call.depth < zoomed.depth || matches?.has(call.func) === false)
    return { fill: palette.dim, text: palette.dimText };
  if (call.func === chosen && !profile.hasBase) return { fill: palette.chosen, text: "#fff" };
  return { fill: colourOf(profile, call, theme), text: palette.text };
}

/** Paints the rows that show in a window of that size, which is scrolled down by `top` pixels. */
export function paint(canvas: HTMLCanvasElement, scene: Scene, width: number, height: number, top: number) {
  const context = canvas.getContext("2d");
  if (!context) return;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = CANVAS_FONT;
  context.textBaseline = "middle";
  const snap = (x: number) => Math.round(x * devicePixelRatio) / devicePixelRatio;
  for (const row of scene.rows.slice(top / ROW_HEIGHT, (top + height) / ROW_HEIGHT + 1)) {
    for (const frame of row) {
      const colours = coloursOf(scene, frame);
      const [x, y] = [snap(frame.left), snap(frame.call.depth * ROW_HEIGHT - top)];
      context.fillStyle = colours.fill;
      context.fillRect(x, y, snap(frame.left + frame.width) - x - (frame.width > 3 ? 1 : 0), ROW_HEIGHT - 1);
      if (frame.width < NARROWEST_LABEL) continue;
      context.fillStyle = colours.text;
      const name = frame.isRest ? "narrow calls" : frame.call.func.name;
      context.fillText(fitted(context, name, frame.width - 2 * PADDING), x + PADDING, y + ROW_HEIGHT / 2);
    }
  }
}
