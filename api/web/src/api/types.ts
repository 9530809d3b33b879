/** The server's replies, as far as the pages read them; docs/http.md has the routes. Times are Unix times. */

export interface Caller {
  role: "builder" | "viewer" | "owner" | "admin";
  owner: string;
  /** Whether it may see hosts, and all services at once. */
  sees_fleet: boolean;
  server_version: string;
}

export interface Tally {
  reason: string;
  count: number;
}

export interface FleetStatus {
  taken: number;
  in_registered_builds: number;
  /** These two are for those who see the fleet. */
  in_other_builds?: number;
  dropped?: Tally[];
  names: { name: string }[];
}

export interface Build {
  build_id: string;
  release: string | null;
  revision: string | null;
  /** A digest, "none", or null if it is not known. */
  profile: string | null;
  registered_at: number;
  flavor: string | null;
  samples: number;
  cpu_seconds: number;
  last_at: number | null;
}

export interface BinaryStatus {
  name: string;
  builds: Build[];
  trace_ends: Tally[];
  advice: { code: string; cause: string; remedy: string | null }[];
  served: { version: string; age_seconds: number; is_pinned: boolean; match: number; drift: number | null } | null;
  profile: {
    flavor: string | null;
    received: number;
    used: number;
    unused: Tally[];
    traced: number;
    traced_when_ready: number;
    readiness: number;
    functions: number;
  };
}

export interface Version {
  digest: string;
  parent: string | null;
  created_at: number;
  reason: string;
  drift: number | null;
  samples: number;
  is_latest: boolean;
  is_pinned: boolean;
  files: Record<string, string> | null;
  built_into: string[];
}

export interface VersionLine {
  flavor: string;
  selector: Record<string, unknown>;
  versions: Version[];
}

export interface MovedFunction {
  function: string;
  share_before: number;
  share_after: number;
  /** Of the base's whole cost, where costs are known. */
  change?: number;
}

/** A speed-up with its 95% interval: 0.1 is 10% faster. */
export interface Change {
  gain: number | null;
  low: number | null;
  high: number | null;
  verdict: "faster" | "slower" | "unclear" | "too_little_data";
}

export type GainKind = "pgo" | "profile" | "release";

export interface Pair {
  base: number;
  build: number;
}

export interface ComparedBuild {
  build_id: string | null;
  release: string | null;
}

export interface Comparison extends Change {
  build: ComparedBuild;
  base: ComparedBuild;
  kind: GainKind;
  source: "production" | "benchmarks" | null;
  cores_saved: { value: number; low: number; high: number } | null;
  production: Change & {
    design?: "side_by_side" | "in_turn" | null;
    unit?: string | null;
    hosts: Pair;
    cpu_models: string[];
    cpu_seconds_per_unit?: Pair | null;
    counters?: Partial<Record<"ipc" | "icache_mpki" | "branch_mpki", Pair | null>> | null;
    note?: string | null;
  };
  benchmarks: Change & { results: (Change & { name: string; runs: Pair })[]; note?: string | null };
  functions?: MovedFunction[] | null;
}

export interface Gains {
  comparisons: Comparison[];
  check: { status: "passed" | "regression" | "too_little_data"; message: string; pin?: string | null };
}

export interface RankedBinary {
  name: string | null;
  path: string | null;
  build_id: string;
  release: string | null;
  cores: number;
  cores_without_pgo: number;
  cores_stale: number;
  health: "current" | "stale" | "no_pgo" | "unknown";
  drift: number | null;
  gain: (Change & { kind: GainKind }) | null;
  cores_saved: number | null;
  advice: string | null;
}

export interface Ranking {
  cores: number;
  cores_saved: number;
  cores_without_pgo: number;
  binaries: RankedBinary[];
  opportunities: RankedBinary[];
}

/** Each reading by name, and the time as `at`. */
export type Readings = Partial<Record<string, number>>;

/** A sampler may leave out any member of its heartbeat. */
export interface Host {
  sampler: string;
  host: string;
  is_live: boolean;
  first_at: number;
  last_at: number;
  jobs: number[];
  telemetry: Readings;
  mode?: string;
  branches?: string;
  arch?: string;
  version?: string;
  kernel?: string;
  cpu_model?: string;
  cpus?: number;
  throttle?: number;
  labels?: Record<string, string>;
  services?: string[];
  errors?: string[];
  limits?: { frequency?: number; seconds?: number; cpu_percent?: number };
  overhead?: { cpu_percent?: number; memory_bytes?: number };
  spool?: { batches?: number; dropped?: number };
}

export interface JobProgress {
  host: string;
  state: string;
  elapsed?: number;
  seconds?: number;
  frequency?: number;
  samples?: number;
  problems?: string[];
}

export interface Job {
  id: number;
  state: string;
  seconds: number;
  frequency: number;
  services: string[];
  hosts: string[];
  labels: Record<string, string>;
  events: string[];
  profilers: string[];
  created_at: number;
  host_count: number;
  samples: number;
  progress?: JobProgress[];
}

export interface StackChoices {
  events: string[];
  services: string[];
  hosts: string[];
  labels: { key: string; value: string }[];
  builds: { build_id: string; name: string | null; release: string | null; path: string | null }[];
}

export interface StackTimeline {
  since: number;
  until: number;
  step: number;
  /** For each step from `since` on. */
  weights: number[];
}

export interface WeightColumns {
  self: number[];
  total: number[];
  base_self: number[];
  base_total: number[];
}

export interface StackColumns {
  event: string;
  is_time: boolean;
  has_base: boolean;
  functions: WeightColumns & { name: string[]; kind: string[]; binary: string[] };
  calls: { depth: number[]; function: number[]; inlined: number[]; self: number[]; base_self: number[] };
  lines: WeightColumns & { function: number[]; file: string[]; line: number[] };
}
