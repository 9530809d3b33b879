import { useMemo } from "react";
import { Link } from "wouter";
import type { Host, Readings } from "../api/types";
import { bytes, count, percent } from "../lib/format";
import { flameUrl, jobUrl, setParameters, useParameters } from "../lib/url";
import { Icon } from "../ui/Icon";
import { Ago, Card, Facts, Page, Tile } from "../ui/parts";
import { last, periodOf, PeriodPicker, type TimeRange } from "../ui/PeriodPicker";
import { Empty, Loaded, Notice } from "../ui/states";
import { TimeChart } from "../ui/TimeChart";
import { branchSource, HostState, labelList, overheadOf, troublesOf, useHosts } from "./host";
import { ProfileNow } from "./ProfileNow";
import { telemetrySeries, useTelemetry } from "./telemetry";

const PERIODS = [
  last("15m", "15 minutes"),
  last(null, "hour"),
  last("6h", "6 hours"),
  last("1d", "day"),
  last("7d", "7 days"),
];

const selectPeriod = (range: TimeRange) => setParameters({ ...periodOf(range) });

function Charts({ windows }: { windows: Readings[] }) {
  const topics = useMemo(() => {
    const all = telemetrySeries(windows).map((series) => ({ ...series, isHidden: false }));
    return [...new Set(all.map(({ topic }) => topic))].map((topic) => ({
      topic,
      series: all.filter((one) => one.topic === topic),
    }));
  }, [windows]);
  if (!topics.length) return <Empty title="No telemetry in this period" />;
  return topics.map(({ topic, series }) => (
    <div key={topic}>
      <h3>{topic}</h3>
      <TimeChart label={topic} series={series} height={130} onSelect={selectPeriod} />
    </div>
  ));
}

function Sampler({ host }: { host: Host }) {
  const { limits = {}, services = [] } = host;
  return (
    <>
      {troublesOf(host).map((trouble) => (
        <Notice key={trouble} tone="bad" title={trouble} />
      ))}
      <div className="tiles">
        <Tile label="Heartbeat" value={host.is_live ? "Live" : "Silent"} tone={host.is_live ? "good" : "bad"}>
          <Ago time={host.last_at} />
        </Tile>
        <Tile label="Branch records" value={branchSource(host)} />
        <Tile label="Sampler CPU" value={percent(overheadOf(host), 2)}>
          of a budget of {limits.cpu_percent}%
        </Tile>
        <Tile label="Sampler memory" value={bytes(host.overhead?.memory_bytes ?? 0)} />
      </div>
      <Card title="Details">
        <Facts
          facts={{
            Machine: [`${count(host.cpus ?? 0)} CPUs`, host.cpu_model, host.arch].filter(Boolean).join(" · "),
            Linux: host.kernel,
            Sampler: (
              <>
                {host.version}, started <Ago time={host.first_at} />
              </>
            ),
            "Job limits": `${count(limits.frequency ?? 0)} Hz, ${count(limits.seconds ?? 0)} s`,
            Labels: labelList(host.labels).join(", "),
            Services:
              services.length > 0 &&
              services.map((service) => (
                <Link key={service} href={flameUrl({ service, host: host.host })}>
                  {service}
                </Link>
              )),
            Jobs:
              host.jobs.length > 0 &&
              host.jobs.map((id) => (
                <Link key={id} href={jobUrl(id)}>
                  Job {id}
                </Link>
              )),
          }}
        />
      </Card>
    </>
  );
}

export function HostPage() {
  const parameters = useParameters();
  const name = parameters.get("name") ?? "";
  const period = { since: parameters.get("since"), until: parameters.get("until") };
  const query = useHosts(name);
  const telemetry = useTelemetry(name, period, period.until ? 0 : 30_000);
  const newest = query.data?.hosts.at(-1);
  const actions = (
    <>
      <Link className="button" href={flameUrl({ host: name, since: period.since ?? "1h", until: period.until })}>
        <Icon name="flame" /> Flame graph
      </Link>
      <ProfileNow hosts={query.data?.hosts ?? []} host={name} />
    </>
  );
  return (
    <Page title={name} beside={newest && <HostState host={newest} />} actions={actions}>
      <Loaded query={query}>{({ hosts }) => hosts.map((host) => <Sampler key={host.sampler} host={host} />)}</Loaded>
      <Card
        title="Telemetry"
        actions={
          <PeriodPicker
            period={period}
            presets={PERIODS}
            range={undefined}
            onChange={(chosen) => setParameters({ ...chosen })}
          />
        }
      >
        <Loaded query={telemetry}>{({ telemetry }) => <Charts windows={telemetry} />}</Loaded>
      </Card>
    </Page>
  );
}
