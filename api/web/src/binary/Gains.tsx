import { Link } from "wouter";
import { useApi } from "../api/client";
import type { Build, Change, Comparison, Gains, Pair } from "../api/types";
import { compact, cores, count, duration, NOTHING, plural, shellWord } from "../lib/format";
import { flameUrl, setParameters, useParameters, withQuery } from "../lib/url";
import { Command } from "../ui/Copy";
import { boundsOf, Interval, KIND_NAMES, reachOf, toneOf, verdictOf } from "../ui/gain";
import { Icon } from "../ui/Icon";
import { Badge, Card, Facts } from "../ui/parts";
import { optionsOf, Picker } from "../ui/Picker";
import { Advice, Empty, Loaded } from "../ui/states";
import { Table, type Column } from "../ui/Table";
import { Moved } from "./Moved";
import { buildName } from "./names";

export const gainsPath = (name: string) => `/v1/gains/${encodeURIComponent(name)}`;

export function useGains(name: string, release: string | null = null, against: string | null = null) {
  return useApi<Gains>(withQuery(gainsPath(name), { release, against }), { refreshInterval: 60_000 });
}

function changeColumns<Row extends Change>(rows: Row[]): Column<Row>[] {
  const reach = reachOf(rows);
  return [
    { title: "Change", cell: (row) => <b className={toneOf(row)}>{verdictOf(row)}</b> },
    { title: "95% interval", cell: boundsOf },
    { title: "slower · faster", cell: (row) => <Interval change={row} reach={reach} />, className: "plot" },
  ];
}

const idOf = ({ build_id, release }: Comparison["build"]) => build_id ?? release;

function comparisonColumns(comparisons: Comparison[]): Column<Comparison>[] {
  return [
    {
      title: "Release",
      cell: ({ build, base }) => (
        <button className="link" onClick={() => setParameters({ release: idOf(build), against: idOf(base) })}>
          {buildName(build)}
        </button>
      ),
      className: "name",
    },
    { title: "Against", cell: ({ base }) => buildName(base), className: "name" },
    { title: "Kind", cell: ({ kind }) => <Badge tone={kind === "pgo" ? "info" : "plain"}>{KIND_NAMES[kind]}</Badge> },
    ...changeColumns(comparisons),
    { title: "From", cell: ({ source }) => source ?? NOTHING },
    {
      title: "Cores saved while running",
      cell: ({ cores_saved }) => (cores_saved ? cores(cores_saved.value) : NOTHING),
      className: "number",
    },
  ];
}

const fromTo = (pair: Pair | null | undefined, format: (value: number) => string) =>
  pair && `${format(pair.base)} → ${format(pair.build)}`;

function Production({ production }: Comparison) {
  const { design, hosts, counters, note } = production;
  return (
    <Facts
      facts={{
        Production: (
          <span>
            <b className={toneOf(production)}>{verdictOf(production)}</b>{" "}
            {production.low !== null && `(${boundsOf(production)})`}
          </span>
        ),
        Method:
          design &&
          `${design === "in_turn" ? "In turn" : "Side by side"}: ${plural(hosts.build, "host")} against ${count(hosts.base)}`,
        "CPU model": production.cpu_models.join(", "),
        "Unit of work": production.unit,
        "CPU for each": fromTo(production.cpu_seconds_per_unit, (seconds) => duration(seconds * 1e9)),
        IPC: fromTo(counters?.ipc, compact),
        "I-cache misses a thousand": fromTo(counters?.icache_mpki, compact),
        "Branch misses a thousand": fromTo(counters?.branch_mpki, compact),
        Note: note && (
          <span>
            <Advice text={note} />
          </span>
        ),
      }}
    />
  );
}

function Evidence({ comparison }: { comparison: Comparison }) {
  const { build, base, benchmarks, functions } = comparison;
  const columns: Column<Comparison["benchmarks"]["results"][number]>[] = [
    { title: "Benchmark", cell: ({ name }) => name, className: "name" },
    ...changeColumns(benchmarks.results),
  ];
  return (
    <div className="evidence">
      <header className="row">
        <h3>
          {buildName(build)} against {buildName(base)}
        </h3>
        {build.build_id && base.build_id && (
          <Link
            className="button end"
            href={flameUrl({
              build_id: build.build_id,
              base: `build_id=${base.build_id}`,
              since: "30d",
              group_by: "none",
            })}
          >
            <Icon name="compare" /> Compare their stacks
          </Link>
        )}
      </header>
      <div className="columns">
        <div className="stack">
          <Production {...comparison} />
          {benchmarks.results.length > 0 && (
            <Table name="benchmarks" columns={columns} rows={benchmarks.results} pageSize={6} />
          )}
          {benchmarks.results.length > 0 && benchmarks.note && (
            <p className="muted">
              <Advice text={benchmarks.note} />
            </p>
          )}
        </div>
        {functions && functions.length > 0 && <Moved functions={functions} measure="Change in cost" />}
      </div>
    </div>
  );
}

/** Asking for a release by name also brings the functions that moved. */
function Chosen({ name, release, against }: { name: string; release?: string | null; against: string | null }) {
  const query = useGains(name, release, against);
  return <Loaded query={query}>{({ comparisons: [first] }) => first && <Evidence comparison={first} />}</Loaded>;
}

function NoGains({ name }: { name: string }) {
  return (
    <Empty title="Nothing to compare yet">
      <p>
        A PGO gain takes two builds of one revision, one with the profile and one without. Run both, or report their
        benchmarks.
      </p>
      <Command text={`anneal report ${shellWord(name)} --release "$RELEASE" hyperfine.json`} />
    </Empty>
  );
}

export function GainsCard({ name, builds }: { name: string; builds: Build[] }) {
  const parameters = useParameters();
  const [release, against] = [parameters.get("release"), parameters.get("against")];
  const all = useGains(name);
  const options = builds.map((build) => ({
    value: build.build_id,
    text: buildName(build),
    note: build.build_id.slice(0, 8),
  }));
  const pickers = builds.length > 1 && (
    <>
      <Picker
        label="Compare"
        value={release}
        options={[...optionsOf("Newest"), ...options]}
        onChange={(value) => setParameters({ release: value })}
      />
      <Picker
        label="With"
        value={against}
        options={[...optionsOf("Its base"), ...options]}
        onChange={(value) => setParameters({ against: value })}
      />
    </>
  );
  return (
    <Card title="Gains" actions={pickers}>
      <Loaded query={all}>
        {({ comparisons }) =>
          comparisons.length ? (
            <>
              <Table name="gains" columns={comparisonColumns(comparisons)} rows={comparisons} pageSize={8} />
              <Chosen
                name={name}
                release={release ?? (comparisons[0] && idOf(comparisons[0].build))}
                against={against}
              />
            </>
          ) : (
            <NoGains name={name} />
          )
        }
      </Loaded>
    </Card>
  );
}
