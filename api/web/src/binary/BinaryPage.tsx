import { Link } from "wouter";
import { startLoading, useApi } from "../api/client";
import type { BinaryStatus, Build, Gains, Ranking, VersionLine } from "../api/types";
import { age, cores, count, duration, NOTHING, percent, plural, shortId } from "../lib/format";
import { flameUrl, setParameters, useParameters, withQuery } from "../lib/url";
import { Command } from "../ui/Copy";
import { boundsOf, KIND_NAMES, toneOf, verdictOf } from "../ui/gain";
import { Icon } from "../ui/Icon";
import { Ago, Badge, Card, Page, Segments, Shares, Tile } from "../ui/parts";
import { Picker } from "../ui/Picker";
import { Empty, Loaded, Notice } from "../ui/states";
import { Table, type Column } from "../ui/Table";
import { recipesFor } from "./commands";
import { GainsCard, gainsPath, useGains } from "./Gains";
import { History } from "./History";
import { binaryPath, buildName } from "./names";
import { PinButton, Versions } from "./Versions";

const REFRESH = { refreshInterval: 60_000 };

const buildFlameUrl = ({ build_id, last_at }: Build) =>
  flameUrl({ build_id, since: Date.now() / 1000 - (last_at ?? 0) > 86400 ? "30d" : null });

const BUILD_COLUMNS: Column<Build>[] = [
  { title: "Release", cell: (build) => build.release ?? NOTHING, className: "name" },
  {
    title: "Build",
    cell: (build) => (
      <Link className="mono" href={buildFlameUrl(build)} title={build.build_id}>
        {shortId(build.build_id)}
      </Link>
    ),
  },
  {
    title: "Revision",
    cell: ({ revision }) => (revision ? <code title={revision}>{revision.slice(0, 12)}</code> : NOTHING),
  },
  {
    title: "Built with",
    cell: ({ profile }) =>
      profile === "none" ? "no profile" : profile ? <code>{shortId(profile)}</code> : "not known",
  },
  { title: "Compiler", cell: ({ flavor }) => flavor ?? <span className="warn">no usable debug info</span> },
  { title: "Registered", cell: (build) => <Ago time={build.registered_at} /> },
  { title: "Last sampled", cell: (build) => <Ago time={build.last_at} /> },
  { title: "CPU time", cell: (build) => duration(build.cpu_seconds * 1e9), className: "number" },
  { title: "Samples", cell: (build) => count(build.samples), className: "number" },
];

/** The overview's figure. A comparison's own is for the time in which its build ran. */
function CoresSaved({ name }: { name: string }) {
  const binary = useApi<Ranking>(withQuery("/v1/ranking", { name }), REFRESH).data?.binaries[0];
  const saved = binary?.cores_saved ?? null;
  return (
    <Tile label="Cores saved" value={saved === null ? NOTHING : cores(saved)}>
      {binary && saved !== null
        ? `with ${cores(binary.cores)} in use, over up to a day`
        : "once a build with a PGO gain runs"}
    </Tile>
  );
}

function Summary({ status: { name, served, profile }, gains }: { status: BinaryStatus; gains: Gains | undefined }) {
  const latest = gains?.comparisons[0];
  return (
    <div className="tiles">
      <Tile
        label={latest ? KIND_NAMES[latest.kind] : "Gain"}
        value={latest ? verdictOf(latest) : NOTHING}
        tone={latest && toneOf(latest)}
      >
        {!latest
          ? "nothing to compare yet"
          : latest.low === null
            ? `for ${buildName(latest.build)}`
            : `95% interval ${boundsOf(latest)}`}
      </Tile>
      <CoresSaved name={name} />
      <Tile label="Drift" value={percent(served?.drift)}>
        {served ? `since its version, made ${age(served.age_seconds)}` : "no version yet"}
      </Tile>
      <Tile label="Profile" value={profile.readiness >= 1 ? "Ready" : `${percent(profile.readiness, 0)} ready`}>
        {served
          ? `${percent(served.match, 0)} fits the newest build`
          : `${count(profile.traced)} of ${count(profile.traced_when_ready)} traced samples`}
      </Tile>
    </div>
  );
}

function BuildCommand({ name, flavor }: { name: string; flavor: string }) {
  const recipes = recipesFor(name, flavor);
  const wanted = useParameters().get("tool");
  const recipe = recipes.find(({ tool }) => tool === wanted) ?? recipes[0];
  const tools = recipes.map(({ tool }) => [tool, tool] as const);
  return (
    recipe && (
      <Card
        title="Build with its profile"
        note={flavor}
        actions={
          <Segments
            label="Tool"
            options={tools}
            value={recipe.tool}
            onChange={(tool) => setParameters({ tool }, { replace: true })}
          />
        }
      >
        <Command text={recipe.text} />
      </Card>
    )
  );
}

function Samples({ status: { profile, trace_ends } }: { status: BinaryStatus }) {
  const parts = [
    { reason: `Used, in ${plural(profile.functions, "function")}`, count: profile.used, tone: "good" as const },
    ...profile.unused.map(({ reason, count }) => ({ reason: `Dropped: ${reason}`, count, tone: "warn" as const })),
  ];
  return (
    <div className="columns">
      <Card title="Where the samples went" note={`${count(profile.received)} received`}>
        {profile.received ? <Shares parts={parts} /> : <Empty title="No samples have arrived" />}
      </Card>
      {trace_ends.length > 0 && (
        <Card title="Why look-ahead traces ended">
          <Shares parts={trace_ends} />
        </Card>
      )}
    </div>
  );
}

function lineName({ flavor, selector }: VersionLine): string {
  return Object.keys(selector).length ? `${flavor} ${JSON.stringify(selector)}` : flavor;
}

function Binary({ status }: { status: BinaryStatus }) {
  const { name, builds, advice, profile } = status;
  const gains = useGains(name).data;
  const query = useApi<{ lines: VersionLine[] }>(binaryPath(name, "/versions"), REFRESH);
  const lines = query.data?.lines ?? [];
  const wanted = useParameters().get("line") ?? profile.flavor;
  const line = lines.find((one) => lineName(one) === wanted) ?? lines[0];
  const options = lines.map(lineName).map((text) => ({ value: text, text }));
  const linePicker = line && lines.length > 1 && (
    <Picker label="For" value={lineName(line)} options={options} onChange={(value) => setParameters({ line: value })} />
  );
  const flavor = line?.flavor ?? profile.flavor;
  return (
    <>
      {gains?.check.status === "regression" && (
        <Notice tone="bad" title="A regression." remedy={gains.check.message}>
          {gains.check.pin && <PinButton name={name} digest={gains.check.pin} verb="Roll back" />}
        </Notice>
      )}
      {advice.map(({ code, cause, remedy }) => (
        <Notice
          key={code}
          tone={code === "few_samples" ? "info" : "warn"}
          title={`${cause}.`}
          remedy={remedy && `${remedy}.`}
        />
      ))}
      <Summary status={status} gains={gains} />
      <Card title="Time line" actions={linePicker}>
        <History builds={builds} versions={line?.versions ?? []} />
      </Card>
      <GainsCard name={name} builds={builds} />
      <Card title="Profile versions" note={line && lineName(line)}>
        <Loaded query={query}>
          {() =>
            line ? (
              <Versions name={name} line={line} />
            ) : (
              <Empty title="No version yet">
                <p>The first is made once samples have arrived.</p>
              </Empty>
            )
          }
        </Loaded>
      </Card>
      {flavor && <BuildCommand name={name} flavor={flavor} />}
      <Samples status={status} />
      <Card title="Builds">
        <Table name="builds" columns={BUILD_COLUMNS} rows={builds} pageSize={8} />
      </Card>
    </>
  );
}

export function startLoadingBinary(parameters: URLSearchParams) {
  const name = parameters.get("name") ?? "";
  for (const path of [binaryPath(name), gainsPath(name), binaryPath(name, "/versions")]) startLoading(path);
}

export function BinaryPage() {
  const name = useParameters().get("name") ?? "";
  const query = useApi<BinaryStatus>(binaryPath(name), REFRESH);
  const served = query.data?.served;
  const sampled = query.data?.builds.find((build) => build.samples > 0);
  const version = served && (
    <Badge tone={served.is_pinned ? "warn" : "info"}>
      {served.is_pinned ? "Pinned to" : "Serving"} {shortId(served.version)}
    </Badge>
  );
  const flame = sampled && (
    <Link className="button" href={buildFlameUrl(sampled)}>
      <Icon name="flame" /> Flame graph
    </Link>
  );
  return (
    <Page title={name} beside={version} actions={flame}>
      <Loaded query={query}>{(status) => <Binary status={status} />}</Loaded>
    </Page>
  );
}
