import { Link } from "wouter";
import { useSeesFleet } from "../api/caller";
import { useApi } from "../api/client";
import type { Host, Job } from "../api/types";
import { bytes, count, duration, NOTHING, percent, sum } from "../lib/format";
import { hostUrl, jobUrl, useParameters } from "../lib/url";
import { Command } from "../ui/Copy";
import { Ago, Card, Meter, Page, SearchBox, Tile } from "../ui/parts";
import { Empty, Loaded, Notice } from "../ui/states";
import { Table, type Column } from "../ui/Table";
import { branchSource, HostState, labelList, overheadOf, troublesOf, useHosts } from "./host";
import { isOpen, JobState, recordsOf, targetOf } from "./job";
import { ProfileNow } from "./ProfileNow";

const HOST_COLUMNS: Column<Host>[] = [
  {
    title: "Host",
    cell: ({ host }) => <Link href={hostUrl(host)}>{host}</Link>,
    order: ({ host }) => host,
    className: "name",
  },
  { title: "State", cell: (host) => <HostState host={host} />, order: (host) => Number(!host.is_live) },
  { title: "Heartbeat", cell: (host) => <Ago time={host.last_at} />, order: (host) => -host.last_at },
  { title: "Branches", cell: branchSource, order: branchSource },
  { title: "Sampler CPU", cell: (host) => percent(overheadOf(host), 2), order: overheadOf, className: "number" },
  {
    title: "Sampler memory",
    cell: ({ overhead }) => bytes(overhead?.memory_bytes ?? 0),
    order: ({ overhead }) => overhead?.memory_bytes ?? 0,
    className: "number",
  },
  {
    title: "Host busy",
    cell: ({ telemetry: { cpu_busy } }) =>
      cpu_busy === undefined ? NOTHING : <Meter share={cpu_busy}>{percent(cpu_busy, 0)}</Meter>,
    order: ({ telemetry }) => telemetry.cpu_busy ?? 0,
  },
  {
    title: "Errors",
    cell: (host) => (troublesOf(host).length ? <span className="bad">{troublesOf(host).join("; ")}</span> : NOTHING),
    order: (host) => troublesOf(host).length,
    className: "prose",
  },
];

const JOB_COLUMNS: Column<Job>[] = [
  { title: "Job", cell: ({ id }) => <Link href={jobUrl(id)}>Job {id}</Link> },
  { title: "State", cell: ({ state }) => <JobState state={state} /> },
  { title: "Started", cell: (job) => <Ago time={job.created_at} /> },
  { title: "Of", cell: targetOf, className: "name" },
  { title: "Records", cell: (job) => recordsOf(job).join(", "), className: "name" },
  { title: "For", cell: (job) => duration(job.seconds * 1e9), className: "number" },
  { title: "Hosts", cell: (job) => count(job.host_count), className: "number" },
  { title: "Samples", cell: (job) => count(job.samples), className: "number" },
];

function Fleet({ hosts }: { hosts: Host[] }) {
  const wanted = (useParameters().get("search") ?? "").toLowerCase();
  const live = hosts.filter((host) => host.is_live);
  const troubled = live.filter((host) => troublesOf(host).length).length;
  const words = (host: Host) => [host.host, ...(host.services ?? []), ...labelList(host.labels), ...troublesOf(host)];
  const shown = hosts.filter((host) => words(host).some((word) => word.toLowerCase().includes(wanted)));
  const overheads = live.map(overheadOf);
  return (
    <>
      <div className="tiles">
        <Tile label="Live" value={count(live.length)}>
          {count(live.filter((host) => host.mode === "dormant").length)} dormant
        </Tile>
        <Tile
          label="Silent"
          value={count(hosts.length - live.length)}
          tone={live.length < hosts.length ? "bad" : undefined}
        >
          missed their heartbeats
        </Tile>
        <Tile label="With errors" value={count(troubled)} tone={troubled ? "bad" : undefined}>
          of the live hosts
        </Tile>
        <Tile label="Sampler CPU" value={percent(sum(overheads) / live.length, 2)}>
          on average; at most{" "}
          {percent(
            overheads.reduce((a, b) => Math.max(a, b), 0),
            2,
          )}
        </Tile>
      </div>
      <Card title="Samplers" actions={<SearchBox label="Host, service or label" />}>
        {shown.length ? (
          <Table name="hosts" columns={HOST_COLUMNS} rows={shown} sortedBy="Host" pageSize={25} />
        ) : (
          <Empty title="No host matches" />
        )}
      </Card>
    </>
  );
}

function NoHosts() {
  return (
    <Card title="Samplers">
      <Empty title="No host has sent a heartbeat">
        <p>
          Start the sampler on one, as root, with a token in <code>ANNEAL_TOKEN</code>.
        </p>
        <Command text={`anneal-sampler --server ${location.origin}`} />
      </Empty>
    </Card>
  );
}

const refreshInterval = (reply?: { jobs: Job[] }) => (reply?.jobs.some(isOpen) ? 2000 : 15_000);

export function HostsPage() {
  const seesFleet = useSeesFleet();
  const hosts = useHosts();
  const jobs = useApi<{ jobs: Job[] }>("/v1/jobs", { refreshInterval });
  return (
    <Page title="Hosts" actions={<ProfileNow hosts={hosts.data?.hosts ?? []} />}>
      {seesFleet ? (
        <Loaded query={hosts}>{({ hosts }) => (hosts.length ? <Fleet hosts={hosts} /> : <NoHosts />)}</Loaded>
      ) : (
        <Notice tone="info" title="Hosts are shown to owners who are granted every service." />
      )}
      <Card title="Jobs" note="Profiling on demand">
        <Loaded query={jobs}>
          {({ jobs }) =>
            jobs.length ? (
              <Table name="jobs" columns={JOB_COLUMNS} rows={jobs} pageSize={10} />
            ) : (
              <Empty title="No jobs yet">
                <p>A job samples chosen services for a while: faster, with wall time, or with counters.</p>
              </Empty>
            )
          }
        </Loaded>
      </Card>
    </Page>
  );
}
