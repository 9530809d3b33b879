import { useLayoutEffect } from "react";
import type { Build, Version } from "../api/types";
import { day, fullTime, minute, percent, shortId } from "../lib/format";
import { useSize } from "../lib/hooks";
import { buildName, hasFile } from "./names";

const [LEAST_STEP, LEFT, VERSION_Y, BUILD_Y, HEIGHT] = [112, 68, 44, 104, 176];
const MOST_EVENTS = 200;
const LONGEST_LABEL = 15;

interface Moment {
  time: number;
  build?: Build;
  version?: Version;
}

const clipped = (text: string) => (text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL - 1)}…` : text);

function VersionMark({ version }: { version: Version }) {
  const note = version.is_pinned ? "pinned" : version.drift ? `${percent(version.drift, 0)} drift` : version.reason;
  return (
    <g className={version.is_pinned ? "warn" : "info"}>
      <circle cy={VERSION_Y} r="6" />
      <text y={VERSION_Y - 29} className="mono">
        {shortId(version.digest)}
      </text>
      <text y={VERSION_Y - 14} className="note">
        {note}
      </text>
    </g>
  );
}

function BuildMark({ build }: { build: Build }) {
  const hasProfile = build.profile !== null && build.profile !== "none";
  return (
    <g className={hasProfile ? "good" : "muted"}>
      <rect x="-6" y={BUILD_Y - 6} width="12" height="12" rx="3" />
      <text y={BUILD_Y + 23} className="strong">
        {clipped(buildName(build))}
      </text>
      <text y={BUILD_Y + 38} className="note">
        {hasProfile ? "with PGO" : build.profile && "no PGO"}
      </text>
    </g>
  );
}

/** Versions and releases in the order of time, evenly spaced. A curve leads from a version to each build made with it. */
export function History({ builds, versions }: { builds: Build[]; versions: Version[] }) {
  // Times are whole seconds. Within one, a build comes before the versions, unless it was made with one of them.
  const rank = ({ time, build }: Moment) => {
    if (!build) return time;
    const isLater = versions.some((version) => version.created_at === time && hasFile(version, build.profile));
    return time + (isLater ? 0.5 : -0.25);
  };
  const inOrder = [
    ...versions.toReversed().map((version): Moment => ({ time: version.created_at, version })),
    ...builds.toReversed().map((build): Moment => ({ time: build.registered_at, build })),
  ].sort((a, b) => rank(a) - rank(b));
  const moments = inOrder.slice(-MOST_EVENTS);
  const { ref: scroller, width } = useSize<HTMLDivElement>();
  const step = Math.max(LEAST_STEP, Math.floor((width - LEFT) / moments.length));
  const xOf = (index: number) => LEFT + (index + 0.5) * step;
  useLayoutEffect(() => {
    scroller.current?.scrollTo(scroller.current.scrollWidth, 0);
  }, [scroller, moments.length]);
  const middle = (VERSION_Y + BUILD_Y) / 2;
  return (
    <div
      className="history"
      ref={scroller}
      tabIndex={0}
      role="figure"
      aria-label="Profile versions and releases, oldest first"
    >
      <svg width={LEFT + moments.length * step} height={HEIGHT}>
        {(
          [
            ["Profiles", VERSION_Y],
            ["Releases", BUILD_Y],
          ] as const
        ).map(([lane, y]) => (
          <g key={lane} className="lane">
            <text y={y + 4}>{lane}</text>
            <line x1={LEFT} x2="100%" y1={y} y2={y} />
          </g>
        ))}
        {moments.map(({ build }, index) => {
          const from = build ? moments.findIndex(({ version }) => version && hasFile(version, build.profile)) : -1;
          return (
            from >= 0 && (
              <path
                key={index}
                d={`M${xOf(from)} ${VERSION_Y}C${xOf(from)} ${middle + 12} ${xOf(index)} ${middle - 12} ${xOf(index)} ${BUILD_Y}`}
              />
            )
          );
        })}
        {moments.map(({ time, build, version }, index) => (
          <g key={index} transform={`translate(${xOf(index)})`} textAnchor="middle">
            <title>{`${build ? buildName(build) : (version?.digest ?? "")}\n${fullTime(time)}`}</title>
            {version && <VersionMark version={version} />}
            {build && <BuildMark build={build} />}
            <text y={HEIGHT - 8} className="note">{`${day(time)}, ${minute(time)}`}</text>
          </g>
        ))}
      </svg>
    </div>
  );
}
