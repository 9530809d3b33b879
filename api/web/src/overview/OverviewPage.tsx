import { Link } from "wouter";
import { useApi } from "../api/client";
import type { FleetStatus, RankedBinary, Ranking } from "../api/types";
import { cores, count, NOTHING, percent, shortId } from "../lib/format";
import { binaryUrl, flameUrl, useParameters } from "../lib/url";
import { boundsOf, Interval, KIND_NAMES, reachOf, toneOf, verdictOf } from "../ui/gain";
import { Badge, Card, Meter, Page, SearchBox, Shares, Tile, type Tone } from "../ui/parts";
import { Advice, Empty, Loaded } from "../ui/states";
import { Table, type Column } from "../ui/Table";
import { FirstSteps } from "./FirstSteps";

const HEALTH: Record<RankedBinary["health"], [Tone, string]> = {
  current: ["good", "Current"],
  stale: ["warn", "Stale"],
  no_pgo: ["bad", "No PGO"],
  unknown: ["plain", "Not known"],
};
const MOST_OPPORTUNITIES = 5;

const titleOf = ({ name, path, build_id }: RankedBinary) => name ?? path?.split("/").pop() ?? shortId(build_id);

function BinaryLink({ binary }: { binary: RankedBinary }) {
  const { name, build_id, path } = binary;
  return (
    <Link href={name === null ? flameUrl({ build_id }) : binaryUrl(name)} title={path ?? undefined}>
      {titleOf(binary)}
    </Link>
  );
}

function Health({ binary }: { binary: RankedBinary }) {
  const [tone, text] = HEALTH[binary.health];
  return binary.name === null ? <Badge>Not registered</Badge> : <Badge tone={tone}>{text}</Badge>;
}

function columnsFor({ binaries, cores: all }: Ranking): Column<RankedBinary>[] {
  const reach = reachOf(binaries.flatMap(({ gain }) => gain ?? []));
  return [
    { title: "Binary", cell: (binary) => <BinaryLink binary={binary} />, order: titleOf, className: "name" },
    { title: "Release", cell: ({ release }) => release ?? NOTHING, className: "name" },
    {
      title: "Cores",
      cell: (binary) => <Meter share={binary.cores / all}>{cores(binary.cores)}</Meter>,
      order: (binary) => binary.cores,
    },
    { title: "Profile", cell: (binary) => <Health binary={binary} />, order: (binary) => binary.health },
    { title: "Drift", cell: ({ drift }) => percent(drift), order: ({ drift }) => drift ?? -1, className: "number" },
    {
      title: "Latest change",
      cell: ({ gain }) =>
        gain ? (
          <>
            <b className={toneOf(gain)}>{verdictOf(gain)}</b> <small className="muted">{KIND_NAMES[gain.kind]}</small>
          </>
        ) : (
          NOTHING
        ),
      order: ({ gain }) => gain?.gain ?? -1,
    },
    {
      title: "95% interval",
      cell: ({ gain }) =>
        gain && (
          <span title={boundsOf(gain)}>
            <Interval change={gain} reach={reach} />
          </span>
        ),
      className: "plot",
    },
    {
      title: "Cores saved",
      cell: ({ cores_saved }) => (cores_saved === null ? NOTHING : cores(cores_saved)),
      order: ({ cores_saved }) => cores_saved ?? 0,
      className: "number",
    },
  ];
}

function Binaries({ ranking }: { ranking: Ranking }) {
  const wanted = (useParameters().get("search") ?? "").toLowerCase();
  const named = ranking.binaries.filter(({ name }) => name !== null);
  const having = (health: RankedBinary["health"]) => count(named.filter((binary) => binary.health === health).length);
  const shown = ranking.binaries.filter((binary) => titleOf(binary).toLowerCase().includes(wanted));
  return (
    <>
      <div className="tiles">
        <Tile label="Cores in use" value={cores(ranking.cores)}>
          on average, over up to a day
        </Tile>
        <Tile
          label="Cores saved"
          value={cores(ranking.cores_saved)}
          tone={ranking.cores_saved > 0 ? "good" : undefined}
        >
          by measured PGO gains, in that time
        </Tile>
        <Tile label="Cores without PGO" value={cores(ranking.cores_without_pgo)}>
          {percent(ranking.cores_without_pgo / ranking.cores, 0)} of those in use
        </Tile>
        <Tile label="Current profiles" value={`${having("current")} of ${count(named.length)}`}>
          {having("stale")} stale, {having("no_pgo")} without PGO
        </Tile>
      </div>
      <Card title="CPU by binary" actions={<SearchBox label="Find a binary" />}>
        {shown.length ? (
          <Table name="binaries" columns={columnsFor(ranking)} rows={shown} sortedBy="Cores" pageSize={15} />
        ) : (
          <Empty title="No binary matches" />
        )}
      </Card>
    </>
  );
}

function Opportunities({ binaries }: { binaries: RankedBinary[] }) {
  if (!binaries.length) return <Empty title="Nothing runs without PGO, or with a stale profile" />;
  return (
    <ul className="list">
      {binaries.slice(0, MOST_OPPORTUNITIES).map((binary) => (
        <li key={binary.name ?? binary.build_id}>
          <div className="row">
            <BinaryLink binary={binary} /> <Health binary={binary} />
            <span className="end">{cores(binary.cores_without_pgo + binary.cores_stale)} cores</span>
          </div>
          <p className="muted">{binary.advice && <Advice text={binary.advice} />}</p>
        </li>
      ))}
    </ul>
  );
}

function Samples({ status }: { status: FleetStatus }) {
  const parts = [
    { reason: "In registered builds", count: status.in_registered_builds, tone: "good" as const },
    { reason: "In other builds, kept for later", count: status.in_other_builds ?? 0 },
    ...(status.dropped ?? []).map(({ reason, count }) => ({
      reason: `Dropped: ${reason}`,
      count,
      tone: "warn" as const,
    })),
  ];
  return (
    <Card title="Where the samples went" note={`${count(status.taken)} taken`}>
      <Shares parts={parts} />
    </Card>
  );
}

const isEmpty = (status?: FleetStatus) => !status?.taken || !status.names.length;
const refreshStatus = (status?: FleetStatus) => (isEmpty(status) ? 3000 : 60_000);

export function OverviewPage() {
  const status = useApi<FleetStatus>("/v1/status", { refreshInterval: refreshStatus });
  const ranking = useApi<Ranking>("/v1/ranking", { refreshInterval: refreshStatus(status.data) });
  return (
    <Page title="Overview">
      {status.data && isEmpty(status.data) && <FirstSteps status={status.data} />}
      <Loaded query={ranking}>
        {(data) =>
          data.binaries.length > 0 && (
            <>
              <Binaries ranking={data} />
              <div className="columns">
                <Card title="Where to use PGO next">
                  <Opportunities binaries={data.opportunities} />
                </Card>
                <Loaded query={status}>
                  {(fleet) => fleet.dropped && fleet.taken > 0 && <Samples status={fleet} />}
                </Loaded>
              </div>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
