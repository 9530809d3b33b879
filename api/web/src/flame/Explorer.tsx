import { useDeferredValue, useMemo } from "react";
import { percent, plural, shortId } from "../lib/format";
import { setParameters, useParameters } from "../lib/url";
import { IconButton } from "../ui/Icon";
import { SearchBox, Segments } from "../ui/parts";
import { calleeTree, callerTree, search, weightOfMatches, without } from "./calls";
import { callShadeOf, legendOf, swatchColour } from "./colours";
import { eventName } from "./Filters";
import { Graph } from "./Graph";
import { findCall, keyOf } from "./layout";
import { shareOf, type Call, type Profile } from "./profile";
import { functionParameters, Sidebar } from "./Sidebar";

const VIEWS = [
  ["all", "All stacks"],
  ["callers", "Callers"],
  ["callees", "Callees"],
] as const;
/** The least share of samples without a name or a stack that is worth a mention. */
const NOTABLE = 0.02;

/** Each kind of frame can be hidden, such as an interpreter's own beneath its program's. */
function Legend({ profile, hidden }: { profile: Profile; hidden: string[] }) {
  const shades = useMemo(() => legendOf(profile), [profile]);
  const toggle = (id: string) => {
    const next = hidden.includes(id) ? hidden.filter((other) => other !== id) : [...hidden, id];
    setParameters({ hide: next.join(".") || null, zoom: null });
  };
  return (
    <ul className="row end legend" aria-label="Colours">
      {shades.map((shade) => {
        const face = (
          <>
            <i className="swatch" style={{ background: swatchColour(shade) }} /> {shade.label}
          </>
        );
        return (
          <li key={shade.id}>
            {profile.hasBase ? (
              face
            ) : (
              <button
                className="quiet"
                title="Show or hide these frames"
                aria-pressed={!hidden.includes(shade.id)}
                onClick={() => toggle(shade.id)}
              >
                {face}
              </button>
            )}
          </li>
        );
      })}
    </ul>
  );
}

function Footer({ profile, hidden }: { profile: Profile; hidden: string[] }) {
  const { samples, dropped, unnamed } = profile;
  return (
    <footer className="row">
      <span>
        <b>{profile.format(profile.root.total.value)}</b> {eventName(profile.event)}{" "}
        <span className="muted">· {plural(samples, "sample")}</span>
      </span>
      {dropped > NOTABLE * (samples + dropped) && (
        <span className="warn">{percent(dropped / (samples + dropped), 0)} more gave no stack</span>
      )}
      {unnamed && unnamed.share >= NOTABLE && (
        <span
          className="warn"
          title={`Register build ${unnamed.buildId}, or give the server a debuginfod that has it.`}
        >
          {percent(unnamed.share, 0)} is in <bdi>{unnamed.file}</bdi> ({shortId(unnamed.buildId)}), which has no debug
          info
        </span>
      )}
      <Legend profile={profile} hidden={hidden} />
    </footer>
  );
}

/** The graph and its tables. Nothing here asks the server. */
export function Explorer({ profile, isStale }: { profile: Profile; isStale: boolean }) {
  const parameters = useParameters();
  const [name, kind, zoom] = [parameters.get("function"), parameters.get("kind") ?? "native", parameters.get("zoom")];
  const chosen = useMemo(
    () => profile.functions.find((func) => func.name === name && func.kind === kind),
    [profile, name, kind],
  );
  const view = (chosen && VIEWS.find(([value]) => value === parameters.get("view"))?.[0]) ?? "all";
  const top = useMemo(
    () => (!chosen || view === "all" ? profile.root : (view === "callers" ? callerTree : calleeTree)(profile, chosen)),
    [profile, chosen, view],
  );
  const hide = profile.hasBase ? null : parameters.get("hide");
  const hidden = useMemo(() => hide?.split(".") ?? [], [hide]);
  const root = useMemo(
    () => (hidden.length ? without(top, (call) => hidden.includes(callShadeOf(call).id)) : top),
    [top, hidden],
  );
  const zoomed = useMemo(() => findCall(root, zoom) ?? root, [root, zoom]);
  const wanted = useDeferredValue(parameters.get("search") ?? "");
  const matches = useMemo(() => search(profile.functions, wanted), [profile, wanted]);
  const matched = useMemo(() => matches && weightOfMatches(profile.root, matches), [profile, matches]);
  const hasSidebar = parameters.get("table") !== "none";
  // The graph answers a click first, and the tables follow.
  const detailed = useDeferredValue(chosen);

  const onZoom = (call: Call | null) => {
    const func = call?.func.kind === "group" ? undefined : call?.func;
    setParameters({ zoom: call && keyOf(call), ...(view === "all" && functionParameters(func)) });
  };
  return (
    <div className="explorer" aria-busy={isStale}>
      <section className="card" aria-label="Stacks">
        <header className="row">
          <SearchBox label="Search functions" hint="Part of a name, or a /regular expression/" />
          {matches && matched && (
            <span role="status">
              <b>{percent(shareOf(profile, matched))}</b>{" "}
              <span className="muted">in {plural(matches.size, "function")}</span>
            </span>
          )}
          <div className="row end">
            {zoomed !== root && <button onClick={() => onZoom(null)}>Reset zoom</button>}
            {chosen && (
              <Segments
                label="Graph"
                options={VIEWS}
                value={view}
                onChange={(view) => setParameters({ view: view === "all" ? null : view, zoom: null })}
              />
            )}
            <IconButton
              icon="panel"
              label="Tables"
              pressed={hasSidebar}
              onClick={() => setParameters({ table: hasSidebar ? "none" : null })}
            />
          </div>
        </header>
        <Graph profile={profile} zoomed={zoomed} matches={matches} chosen={chosen} onZoom={onZoom} />
        <Footer profile={profile} hidden={hidden} />
      </section>
      {hasSidebar && (
        <Sidebar
          profile={profile}
          matches={matches}
          chosen={detailed}
          tab={parameters.get("table") === "lines" ? "lines" : "functions"}
        />
      )}
    </div>
  );
}
