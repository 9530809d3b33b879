/** Where the frames go. d3 lays the whole tree out once; a zoom only picks what is wide enough to see. */
import { hierarchy, partition, type HierarchyRectangularNode } from "d3-hierarchy";
import { widthOf, type Call, type Profile } from "./profile";

export type Node = HierarchyRectangularNode<Call>;

export const ROW_HEIGHT = 20;
const NARROWEST_PIXELS = 1;

export function layOut(profile: Profile, top: Call): Node {
  const root = hierarchy(top);
  // The totals are known already, which d3's sum would not allow for.
  root.eachBefore((node) => Object.assign(node, { value: widthOf(profile, node.data.total) }));
  return partition<Call>()(root.sort((a, b) => (b.value ?? 0) - (a.value ?? 0)));
}

/** A path is known by its length and a hash of its names, which keeps URLs short. */
const extend = (hash: number, node: Node) => (Math.imul(hash ^ (hash >>> 15), 0x9e3779b1) + node.data.func.hash) >>> 0;

/** Names a node in a URL, in a way that outlasts new samples. Null for the root. */
export function keyOf(node: Node): string | null {
  return node.parent && `${node.depth}.${node.ancestors().reduceRight(extend, 0).toString(36)}`;
}

export function findNode(root: Node, key: string | null): Node | undefined {
  const [depth = 0, hash] = (key ?? "").split(".").map((part, index) => parseInt(part, index ? 36 : 10));
  const waiting = [{ node: root, own: extend(0, root) }];
  for (let next; depth && (next = waiting.pop());) {
    if (next.node.depth === depth && next.own === hash) return next.node;
    if (next.node.depth < depth)
      for (const node of next.node.children ?? []) waiting.push({ node, own: extend(next.own, node) });
  }
  return undefined;
}

export interface Frame {
  node: Node;
  left: number;
  width: number;
  /** It stands for `node` and its later siblings, which are too narrow to draw. */
  isRest?: boolean;
}

/** For each depth, its frames from left to right. The callers of `zoomed` take the whole width. */
export function visibleRows(zoomed: Node, width: number): Frame[][] {
  const scale = width / (zoomed.x1 - zoomed.x0);
  const rows: Frame[][] = zoomed
    .ancestors()
    .reverse()
    .map((node) => [{ node, left: 0, width }]);
  for (let row = rows.at(-1); row?.length;) {
    const below: Frame[] = [];
    for (const { node: parent, isRest } of row) {
      for (const node of (!isRest && parent.children) || []) {
        const frame = { node, left: (node.x0 - zoomed.x0) * scale, width: (node.x1 - node.x0) * scale };
        const isNarrow = frame.width < NARROWEST_PIXELS;
        const restWidth = ((parent.children?.at(-1) ?? node).x1 - node.x0) * scale;
        if (!isNarrow) below.push(frame);
        else if (restWidth >= NARROWEST_PIXELS) below.push({ ...frame, width: restWidth, isRest: true });
        if (isNarrow) break;
      }
    }
    if (below.length) rows.push(below);
    row = below;
  }
  return rows;
}

export function frameAt(rows: Frame[][], x: number, y: number): Frame | undefined {
  return rows[Math.floor(y / ROW_HEIGHT)]?.find((frame) => x >= frame.left && x < frame.left + frame.width);
}
