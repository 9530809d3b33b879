import { Link } from "wouter";
import { useMayChange } from "../api/caller";
import { change, useApi } from "../api/client";
import type { Job, JobProgress } from "../api/types";
import { eventName } from "../flame/Filters";
import { count, duration, NOTHING } from "../lib/format";
import { useAction } from "../lib/hooks";
import { flameUrl, hostUrl, useParameters } from "../lib/url";
import { Icon } from "../ui/Icon";
import { Ago, Card, Facts, Meter, Page } from "../ui/parts";
import { Failure, Loaded } from "../ui/states";
import { Table, type Column } from "../ui/Table";
import { isOpen, JobState, recordsOf, targetOf } from "./job";

const COLUMNS: Column<JobProgress>[] = [
  {
    title: "Host",
    cell: ({ host }) => <Link href={hostUrl(host)}>{host}</Link>,
    order: ({ host }) => host,
    className: "name",
  },
  { title: "State", cell: ({ state }) => <JobState state={state} />, order: ({ state }) => state },
  {
    title: "Progress",
    cell: ({ elapsed = 0, seconds }) => {
      if (!seconds) return NOTHING;
      // A busy host ends a job a little late.
      const done = Math.min(elapsed, seconds);
      return <Meter share={done / seconds}>{`${count(done)} of ${count(seconds)} s`}</Meter>;
    },
  },
  { title: "Rate", cell: ({ frequency }) => (frequency ? `${count(frequency)} Hz` : NOTHING), className: "number" },
  {
    title: "Samples",
    cell: ({ samples = 0 }) => count(samples),
    order: ({ samples = 0 }) => samples,
    className: "number",
  },
  {
    title: "Problems",
    cell: ({ problems }) => (problems?.length ? <span className="bad">{problems.join("; ")}</span> : NOTHING),
    className: "prose",
  },
];

/** The events that the job has stacks of. */
function eventsOf(job: Job): string[] {
  const records = recordsOf(job).filter((record) => record !== "branches");
  const hasWall = records.includes("cpu") && records.includes("off-cpu");
  return (hasWall ? [...records, "wall"] : records).map((event) => event.toLowerCase());
}

function Progress({ job }: { job: Job }) {
  const service = job.services.length === 1 ? job.services[0] : null;
  const graphs = eventsOf(job).map((event) => (
    <Link
      key={event}
      className="button"
      href={flameUrl({ job: job.id, service, event: event === "cpu" ? null : event })}
    >
      <Icon name="flame" /> {eventName(event)}
    </Link>
  ));
  return (
    <>
      <Card title="Details">
        <Facts
          facts={{
            Of: targetOf(job),
            Records: `${recordsOf(job).join(", ")}, at ${count(job.frequency)} Hz for ${duration(job.seconds * 1e9)}`,
            Started: <Ago time={job.created_at} />,
            Samples: count(job.samples),
            "Flame graphs": job.samples ? graphs.length > 0 && graphs : isOpen(job) && "Once the first samples arrive",
          }}
        />
      </Card>
      <Card title="Hosts">
        <Table name="progress" columns={COLUMNS} rows={job.progress ?? []} />
      </Card>
    </>
  );
}

const refreshInterval = (job?: Job) => (!job || isOpen(job) ? 1000 : 0);

export function JobPage() {
  const id = useParameters().get("id") ?? "";
  const path = `/v1/jobs/${encodeURIComponent(id)}`;
  const query = useApi<Job>(path, { refreshInterval, dedupingInterval: 500 });
  const action = useAction();
  const mayCancel = useMayChange() && query.data?.state === "running";
  const cancel = (
    <button disabled={action.isBusy} onClick={() => action.run(() => change("DELETE", path))}>
      Cancel the job
    </button>
  );
  return (
    <Page
      title={`Job ${id}`}
      beside={query.data && <JobState state={query.data.state} />}
      actions={mayCancel && cancel}
    >
      <Failure error={action.error} />
      <Loaded query={query}>{(job) => <Progress job={job} />}</Loaded>
    </Page>
  );
}
