/** What the list of jobs and a job's own page both say. */
import type { Job } from "../api/types";
import { capitalized } from "../lib/format";
import { Badge, type Tone } from "../ui/parts";
import { labelList } from "./host";

const TONES = new Map<string, Tone>([
  ["running", "info"],
  ["done", "good"],
  ["failed", "bad"],
  ["lost", "bad"],
]);

export const isOpen = (job: Job) => job.state === "running" || job.state === "cancelling";
export const targetOf = (job: Job) =>
  [...job.services, ...job.hosts, ...labelList(job.labels)].join(", ") || "everything";

export function recordsOf(job: Job): string[] {
  const records = [...job.profilers, ...job.events];
  return records.length ? records : ["cpu"];
}

/** Of a job, or of one host's part in it. */
export function JobState({ state }: { state: string }) {
  return <Badge tone={TONES.get(state)}>{capitalized(state)}</Badge>;
}
