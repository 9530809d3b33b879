/** Where the frames go. d3 lays out only the calls that are wide enough to see, so the tree's size hardly matters. */
import { hierarchy, partition } from "d3-hierarchy";
import { widthOf, type Call, type Profile } from "./profile";

export const ROW_HEIGHT = 20;
const NARROWEST_PIXELS = 1;

export interface Frame {
  call: Call;
  left: number;
  width: number;
  /** It stands for all its siblings that are too narrow to draw, of which `call` is the widest. */
  isRest?: boolean;
}

/** From the root down to the call. */
function pathTo(call: Call): Call[] {
  const path = [];
  for (let at: Call | null = call; at; at = at.parent) path.push(at);
  return path.reverse();
}

function calleeFrames({ call, isRest }: Frame, pixelsOf: (call: Call) => number): Frame[] {
  const frames: Frame[] = [];
  let rest: Frame | undefined;
  for (const child of isRest ? [] : call.children) {
    const width = pixelsOf(child);
    if (width >= NARROWEST_PIXELS) {
      frames.push({ call: child, left: 0, width });
    } else {
      rest ??= { call: child, left: 0, width: 0, isRest: true };
      rest.width += width;
      if (width > pixelsOf(rest.call)) rest.call = child;
    }
  }
  frames.sort((a, b) => b.width - a.width);
  return rest && rest.width >= NARROWEST_PIXELS ? [...frames, rest] : frames;
}

/** For each depth, its frames from left to right. The callers of `zoomed` take the whole width. */
export function visibleRows(profile: Profile, zoomed: Call, width: number): Frame[][] {
  const scale = width / widthOf(profile, zoomed.total);
  const pixelsOf = (call: Call) => scale * widthOf(profile, call.total);
  const tree = hierarchy<Frame>({ call: zoomed, left: 0, width }, (frame) => calleeFrames(frame, pixelsOf));
  // The totals are known already, which d3's sum would not allow for.
  tree.eachBefore((node) => Object.assign(node, { value: node.data.width }));

  const rows = pathTo(zoomed)
    .slice(0, -1)
    .map((call): Frame[] => [{ call, left: 0, width }]);
  partition<Frame>()
    .size([width, 1])(tree)
    .eachBefore(({ data: frame, x0 }) => {
      frame.left = x0;
      (rows[frame.call.depth] ??= []).push(frame);
    });
  return rows;
}

export function frameAt(rows: Frame[][], x: number, y: number): Frame | undefined {
  return rows[Math.floor(y / ROW_HEIGHT)]?.find((frame) => x >= frame.left && x < frame.left + frame.width);
}

/** A path is known by its length and a hash of its names, which keeps URLs short. */
const extend = (hash: number, call: Call) => (Math.imul(hash ^ (hash >>> 15), 0x9e3779b1) + call.func.hash) >>> 0;

/** Names a call in a URL, in a way that outlasts new samples. Null for the root. */
export function keyOf(call: Call): string | null {
  return call.parent && `${call.depth}.${pathTo(call).reduce(extend, 0).toString(36)}`;
}

export function findCall(root: Call, key: string | null): Call | undefined {
  const [depth = 0, hash] = (key ?? "").split(".").map((part, index) => parseInt(part, index ? 36 : 10));
  const waiting = [{ call: root, own: extend(0, root) }];
  for (let next; depth && (next = waiting.pop());) {
    if (next.call.depth === depth && next.own === hash) return next.call;
    if (next.call.depth < depth)
      for (const call of next.call.children) waiting.push({ call, own: extend(next.own, call) });
  }
  return undefined;
}
