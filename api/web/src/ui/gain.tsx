/** How gains are put, wherever they show. */
import type { Change, GainKind } from "../api/types";
import { NOTHING, percent, signedPercent } from "../lib/format";
import type { Tone } from "./parts";

export const KIND_NAMES: Record<GainKind, string> = {
  pgo: "PGO gain",
  profile: "Newer profile",
  release: "Release’s change",
};

export const toneOf = ({ verdict }: Change): Tone =>
  verdict === "faster" ? "good" : verdict === "slower" ? "bad" : "plain";

export function verdictOf({ verdict, gain }: Change): string {
  if (verdict === "too_little_data" || gain === null) return "Too little data";
  return verdict === "unclear" ? "No clear change" : `${percent(Math.abs(gain))} ${verdict}`;
}

export const boundsOf = ({ low, high }: Change) =>
  low === null || high === null ? NOTHING : `${signedPercent(low)} to ${signedPercent(high)}`;

/** The gain that the edges of a set of intervals stand for. */
export const reachOf = (changes: Change[]) =>
  1.1 * Math.max(0.02, ...changes.flatMap(({ low, high }) => [-(low ?? 0), high ?? 0]));

/** The estimate and its interval, about a line for no change. */
export function Interval({ change, reach }: { change: Change; reach: number }) {
  const { gain, low, high } = change;
  const x = (value: number) => `${50 + (50 * value) / reach}%`;
  return (
    <svg className={`interval ${toneOf(change)}`} role="img" aria-label={`95% interval: ${boundsOf(change)}`}>
      <line className="zero" x1="50%" x2="50%" y1="0" y2="100%" />
      {gain !== null && low !== null && high !== null && (
        <>
          <line x1={x(low)} x2={x(high)} y1="50%" y2="50%" />
          <circle cx={x(gain)} cy="50%" r="3.5" />
        </>
      )}
    </svg>
  );
}
