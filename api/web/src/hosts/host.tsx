/** What the list of hosts and a host's own page both say. */
import { useSeesFleet } from "../api/caller";
import { useApi } from "../api/client";
import type { Host } from "../api/types";
import { count, NOTHING } from "../lib/format";
import { withQuery } from "../lib/url";
import { Badge } from "../ui/parts";

const BRANCH_SOURCES = new Map([
  ["hardware", "Hardware"],
  ["lookahead", "Look-ahead"],
  ["timer", "Timer only"],
  ["off", "Off"],
]);

/** A larger fleet is asked for less often. */
const refreshInterval = (reply?: { hosts: Host[] }) => 5000 + 5 * (reply?.hosts.length ?? 0);

export function useHosts(host?: string) {
  const isAllowed = useSeesFleet() || host !== undefined;
  return useApi<{ hosts: Host[] }>(isAllowed ? withQuery("/v1/hosts", { host }) : null, { refreshInterval });
}

export const branchSource = ({ branches = "" }: Host) => BRANCH_SOURCES.get(branches) ?? (branches || NOTHING);
export const overheadOf = (host: Host) => (host.overhead?.cpu_percent ?? 0) / 100;
export const labelList = (labels: Record<string, string> = {}) =>
  Object.entries(labels).map((label) => label.join("="));

export function troublesOf({ errors = [], throttle = 1, spool }: Host): string[] {
  const troubles = [...errors];
  if (throttle > 1) troubles.push(`over its CPU budget, so it samples ${throttle.toFixed(1)} times less often`);
  if (spool?.batches) troubles.push(`${count(spool.batches)} batches wait in its spool`);
  if (spool?.dropped) troubles.push(`${count(spool.dropped)} batches were dropped from its spool`);
  return troubles;
}

export function HostState({ host }: { host: Host }) {
  if (!host.is_live) return <Badge tone="bad">Silent</Badge>;
  if (host.jobs.length) return <Badge tone="info">On a job</Badge>;
  return host.mode === "dormant" ? <Badge>Dormant</Badge> : <Badge tone="good">Sampling</Badge>;
}
