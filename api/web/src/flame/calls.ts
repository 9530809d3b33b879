/** Questions about the call tree. In every answer a stack counts once, however deep its recursion. */
import { addCall, addWeight, noWeight, type Call, type Func, type Profile, type Weight } from "./profile";

/** The calls that pass the test and have no caller, near or far, that does. */
function outermost(root: Call, test: (call: Call) => boolean): Call[] {
  const found = [];
  const waiting = [root];
  for (let call; (call = waiting.pop());) {
    if (test(call)) found.push(call);
    else for (const child of call.children) waiting.push(child);
  }
  return found;
}

export function weightOfMatches(root: Call, matches: Set<Func>): Weight {
  const sum = noWeight();
  for (const call of outermost(root, ({ func }) => matches.has(func))) addWeight(sum, call.total);
  return sum;
}

export interface Neighbour {
  func: Func;
  weight: Weight;
}

/** The functions that call `func` directly, or that it calls, with the weight of the stacks in which they do. */
export function neighbours(func: Func, direction: "callers" | "callees"): Neighbour[] {
  const otherEnd = (call: Call) =>
    direction === "callers" ? call.func === func && call.parent?.func : call.parent?.func === func && call.func;
  const weights = new Map<Func, Weight>();
  for (const call of direction === "callers" ? func.calls : func.calls.flatMap(({ children }) => children)) {
    const other = otherEnd(call);
    if (!other || other.kind === "group") continue;
    let outer = call.parent;
    while (outer && otherEnd(outer) !== other) outer = outer.parent;
    if (outer) continue;
    const weight = weights.get(other) ?? noWeight();
    addWeight(weight, call.total);
    weights.set(other, weight);
  }
  return Array.from(weights, ([other, weight]) => ({ func: other, weight }));
}

/** Returns a function that finds or adds a child. */
function childFinder() {
  const children = new Map<Call, Map<Func, Call>>();
  return (parent: Call, { func, isInlined }: Call) => {
    const known = children.get(parent) ?? new Map<Func, Call>();
    const child = known.get(func) ?? addCall(parent, func, isInlined);
    children.set(parent, known.set(func, child));
    return child;
  };
}

/** One tree of the calls and their callees. A hidden call's callees, and its own weight, go to its caller. */
function merge(func: Func, calls: Call[], isHidden: (call: Call) => boolean): Call {
  const root = addCall(null, func);
  const childOf = childFinder();
  const waiting = calls.map((from) => ({ from, into: root, isFolded: false }));
  for (let next; (next = waiting.pop());) {
    addWeight(next.into.self, next.from.self);
    if (!next.isFolded) addWeight(next.into.total, next.from.total);
    for (const from of next.from.children) {
      const isFolded = isHidden(from);
      waiting.push({ from, into: isFolded ? next.into : childOf(next.into, from), isFolded });
    }
  }
  return root;
}

export const without = (top: Call, isHidden: (call: Call) => boolean) => merge(top.func, [top], isHidden);

/** All that `func` calls, from wherever it was called. */
export function calleeTree(profile: Profile, func: Func): Call {
  const calls = outermost(profile.root, (call) => call.func === func);
  return merge(func, calls, () => false);
}

/** The paths that lead to `func`, upside down: a call's children are its callers. */
export function callerTree(profile: Profile, func: Func): Call {
  const root = addCall(null, func);
  const childOf = childFinder();
  for (const call of outermost(profile.root, (call) => call.func === func)) {
    addWeight(root.total, call.total);
    for (let from = call.parent, into = root; from?.parent; from = from.parent) {
      into = childOf(into, from);
      addWeight(into.total, call.total);
    }
  }
  return root;
}

/** Text is found anywhere in a name, in either case; /text/ is a regular expression. Null if nothing is searched for. */
export function search(functions: Func[], text: string): Set<Func> | null {
  if (!text) return null;
  const pattern = /^\/(.+)\/$/.exec(text)?.[1] ?? text.replace(/[^\w\s]/g, "\\$&");
  try {
    const expression = new RegExp(pattern, "i");
    return new Set(functions.filter((func) => expression.test(func.name)));
  } catch {
    return new Set();
  }
}
