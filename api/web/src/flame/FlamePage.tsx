import { useEffect, useMemo } from "react";
import { Link } from "wouter";
import { useSeesFleet } from "../api/caller";
import { download, startLoading, useApi, useForgetting, type Query } from "../api/client";
import { capitalized } from "../lib/format";
import { useAction } from "../lib/hooks";
import { flameUrl, setParameters, useParameters, withQuery } from "../lib/url";
import { CopyButton } from "../ui/Copy";
import { Icon, IconButton } from "../ui/Icon";
import { useTitle } from "../ui/parts";
import type { TimeRange } from "../ui/PeriodPicker";
import { Popover } from "../ui/Popover";
import { Advice, Empty, Failure, Loading } from "../ui/states";
import { Explorer } from "./Explorer";
import { BaseFilters, Filters, useChoices } from "./Filters";
import { readProfile, type Profile } from "./profile";
import { changed, frozen, readSelection, stackParameters, type Selection } from "./selection";
import { Timeline, useTimeline } from "./Timeline";

const EXPORTS = [
  { format: "svg", suffix: ".svg", text: "Flame graph (SVG)" },
  { format: "pprof", suffix: ".pprof", text: "pprof" },
  { format: "folded", suffix: ".folded", text: "Folded stacks" },
  { format: "csv", suffix: "-functions.csv", text: "Functions (CSV)" },
  { format: "csv-lines", suffix: "-lines.csv", text: "Lines (CSV)" },
];

/** The longest wait for debuginfod. Names that come later show on a refresh. */
const WAIT_SECONDS = 2;

const stacksPath = (selection: Selection, format: string) =>
  withQuery("/v1/stacks", { ...stackParameters(selection), format, wait: WAIT_SECONDS });

function lastingLink(selection: Selection): string {
  const now = Math.ceil(Date.now() / 1000);
  const isDefault = !["since", "until", "job"].some((key) => selection.terms.has(key));
  const terms = frozen(isDefault ? changed(selection.terms, [["since", "25h"]]) : selection.terms, now);
  const base = selection.base && frozen(selection.base, now);
  return (
    location.origin + withQuery(location.pathname, stackParameters({ ...selection, terms, base }), location.search)
  );
}

function ExportMenu({ selection, run }: { selection: Selection; run: (action: () => Promise<void>) => void }) {
  const stem = `${selection.terms.get("service") ?? "all"}-${selection.event ?? "cpu"}`.replace(/[^\w.-]/g, "_");
  return (
    <Popover
      face={
        <>
          <Icon name="download" /> Export
        </>
      }
    >
      {(close) =>
        EXPORTS.map(({ format, suffix, text }) => (
          <button
            key={format}
            className="item"
            onClick={() => {
              close();
              run(() => download(stacksPath(selection, format), stem + suffix));
            }}
          >
            {text}
          </button>
        ))
      }
    </Popover>
  );
}

function Stacks({ query, isFiltered }: { query: Query<Profile>; isFiltered: boolean }) {
  const { data, error } = query;
  if (data && !error) return <Explorer profile={data} isStale={query.isValidating} />;
  if (error && error.status !== 404) return <Failure error={error} onRetry={() => void query.mutate()} />;
  return (
    <div className="card fill">
      {error ? (
        <Empty title="No stacks to show">
          <p>
            {capitalized(error.message)}. {error.remedy && <Advice text={`${error.remedy}.`} />}
          </p>
          <div className="row">
            {isFiltered && (
              <Link className="button" href={flameUrl({})}>
                Clear the filters
              </Link>
            )}
            <button onClick={() => setParameters({ since: "30d", until: null })}>Look at the last 30 days</button>
            <Link className="button" href="/hosts?profile=1">
              Profile now
            </Link>
          </div>
        </Empty>
      ) : (
        <Loading />
      )}
    </div>
  );
}

/** An owner who is granted only some services must name one. */
function useGrantedService({ terms }: Selection) {
  const first = useChoices(terms)?.services[0];
  const mustChoose = !useSeesFleet() && !terms.has("service");
  useEffect(() => {
    if (mustChoose && first !== undefined) setParameters({ service: first }, { replace: true });
  }, [mustChoose, first]);
}

export function startLoadingFlame(parameters: URLSearchParams) {
  startLoading(stacksPath(readSelection(parameters), "json"), readProfile);
}

export function FlamePage() {
  const selection = readSelection(useParameters());
  useGrantedService(selection);
  const path = stacksPath(selection, "json");
  const stacks = useApi(
    path,
    { revalidateOnFocus: false, revalidateOnReconnect: false, keepPreviousData: true, compare: Object.is },
    readProfile,
  );
  useForgetting(path);
  const timeline = useTimeline(selection.terms, selection.event);
  const [since, until] = [timeline.data?.since, timeline.data?.until];
  const range = useMemo((): TimeRange | undefined => (since && until ? [since, until] : undefined), [since, until]);
  const exporting = useAction();
  useTitle(`${selection.terms.get("service") ?? "All services"} · Flame graph`);

  return (
    <div className="flame">
      <div className="row" role="group" aria-label="Selection">
        <Filters selection={selection} range={range} />
        <div className="row end">
          {!selection.base && (
            <button onClick={() => setParameters({ base: "" })}>
              <Icon name="compare" /> Compare
            </button>
          )}
          <ExportMenu selection={selection} run={exporting.run} />
          <CopyButton label="Copy link" icon="link" text={() => lastingLink(selection)} />
          <IconButton
            icon="refresh"
            label="Refresh"
            onClick={() => void Promise.all([stacks.mutate(), timeline.mutate()])}
          />
        </div>
      </div>
      {selection.base && <BaseFilters selection={selection} base={selection.base} range={range} />}
      <Failure error={exporting.error} />
      {!stacks.error && <Failure error={timeline.error} />}
      {!timeline.data && !timeline.error && <div className="card timeline" />}
      {timeline.data && range && !timeline.error && (
        <Timeline selection={selection} timeline={timeline.data} range={range} />
      )}
      <Stacks query={stacks} isFiltered={selection.terms.size > 0 || Boolean(selection.event ?? selection.base)} />
    </div>
  );
}
