/** The server's columns, as objects. */
import type { StackColumns, WeightColumns } from "../api/types";
import { compact, duration } from "../lib/format";

/** An amount in the selection, and in what it is compared with. */
export interface Weight {
  value: number;
  base: number;
}

export interface Weighed {
  self: Weight;
  /** With its callees. */
  total: Weight;
}

export interface Func extends Weighed {
  name: string;
  /** "native", "kernel", "unnamed", "group", or a runtime such as "python". */
  kind: string;
  binary: string;
  hash: number;
  /** Its calls in the whole tree. */
  calls: Call[];
}

export interface Line extends Weighed {
  func: Func;
  file: string;
  line: number;
}

export interface Call extends Weighed {
  func: Func;
  isInlined: boolean;
  depth: number;
  parent: Call | null;
  children: Call[];
}

export interface Profile {
  event: string;
  hasBase: boolean;
  format: (weight: number) => string;
  functions: Func[];
  lines: Line[];
  root: Call;
  hasInlined: boolean;
  samples: number;
  dropped: number;
  /** The build that most needs debug info. */
  unnamed: { file: string; buildId: string; share: number } | null;
}

export const noWeight = (): Weight => ({ value: 0, base: 0 });

export function addWeight(sum: Weight, more: Weight) {
  sum.value += more.value;
  sum.base += more.base;
}

export const shareOf = (profile: Profile, weight: Weight) => weight.value / profile.root.total.value || 0;
export const baseShareOf = (profile: Profile, weight: Weight) => weight.base / profile.root.total.base || 0;
export const changeOf = (profile: Profile, weight: Weight) => shareOf(profile, weight) - baseShareOf(profile, weight);

/** In a difference it is the mean of the two shares, so that code which has gone stays visible. */
export function widthOf(profile: Profile, weight: Weight): number {
  return (shareOf(profile, weight) + baseShareOf(profile, weight)) / (profile.hasBase ? 2 : 1);
}

export function addCall(parent: Call | null, func: Func, isInlined = false, self = noWeight()): Call {
  const call = {
    func,
    isInlined,
    depth: parent ? parent.depth + 1 : 0,
    parent,
    children: [],
    self,
    total: { value: self.value, base: self.base },
  };
  parent?.children.push(call);
  return call;
}

/** FNV-1a. */
function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash >>> 0;
}

function weightsAt(table: WeightColumns, row: number): Weighed {
  return {
    self: { value: table.self[row] ?? 0, base: table.base_self[row] ?? 0 },
    total: { value: table.total[row] ?? 0, base: table.base_total[row] ?? 0 },
  };
}

function standIn(name: string): Func {
  return { name, kind: "group", binary: "", hash: hashOf(name), calls: [], self: noWeight(), total: noWeight() };
}

function readCalls(table: StackColumns["calls"], root: Call, funcAt: (number: number | undefined) => Func) {
  const calls = [root];
  const path = [root];
  table.depth.forEach((depth, row) => {
    const self = { value: table.self[row] ?? 0, base: table.base_self[row] ?? 0 };
    const call = addCall(path[depth - 1] ?? root, funcAt(table.function[row]), table.inlined[row] === 1, self);
    calls.push((path[depth] = call));
    call.func.calls.push(call);
  });
  for (const call of calls.toReversed()) if (call.parent) addWeight(call.parent.total, call.total);
}

function unnamedBuild(headers: Headers): Profile["unnamed"] {
  const buildId = headers.get("Anneal-Unnamed-Build-Id");
  // Unlike decodeURIComponent, this takes a name that was cut within a character.
  const file = new URLSearchParams(`file=${(headers.get("Anneal-Unnamed-File") ?? "").replaceAll("+", "%2B")}`).get(
    "file",
  );
  return buildId ? { buildId, file: file ?? "", share: Number(headers.get("Anneal-Unnamed-Percent")) / 100 } : null;
}

export async function readProfile(response: Response): Promise<Profile> {
  const { functions: table, lines, calls, ...about } = (await response.json()) as StackColumns;
  const functions = table.name.map((name, row): Func => {
    const { self, total } = weightsAt(table, row);
    return {
      name,
      kind: table.kind[row] ?? "",
      binary: table.binary[row] ?? "",
      hash: hashOf(name),
      calls: [],
      self,
      total,
    };
  });
  const leftOut = standIn("[smaller calls]");
  const funcAt = (number = -1) => functions[number] ?? leftOut;
  const root = addCall(null, standIn("all"));
  readCalls(calls, root, funcAt);
  return {
    event: about.event,
    hasBase: about.has_base,
    format: about.is_time ? duration : compact,
    functions: functions.filter((func) => func.kind !== "group"),
    lines: lines.line.map((line, row) => ({
      func: funcAt(lines.function[row]),
      file: lines.file[row] ?? "",
      line,
      ...weightsAt(lines, row),
    })),
    root,
    hasInlined: calls.inlined.includes(1),
    samples: Number(response.headers.get("Anneal-Samples")),
    dropped: Number(response.headers.get("Anneal-Dropped")),
    unnamed: unnamedBuild(response.headers),
  };
}
