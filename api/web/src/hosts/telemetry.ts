import { useApi } from "../api/client";
import type { Readings } from "../api/types";
import { bytes, compact } from "../lib/format";
import { withQuery } from "../lib/url";
import type { Period } from "../ui/PeriodPicker";
import type { Series } from "../ui/TimeChart";

const asShare = (value: number) => `${compact(100 * value)}%`;
const asRatio = (value: number) => value.toFixed(2);
const asRate = (value: number) => `${bytes(value)}/s`;

/** docs/sampler.md says what each means. */
const READINGS = [
  { name: "cpu_busy", label: "Host busy", topic: "CPU", format: asShare, hue: 250, isKey: true },
  { name: "cpu_steal", label: "Steal", topic: "CPU", format: asShare, hue: 350, isKey: true },
  { name: "pressure_cpu", label: "CPU pressure", topic: "Pressure", format: asShare, hue: 175, isKey: true },
  { name: "pressure_memory", label: "Memory pressure", topic: "Pressure", format: asShare, hue: 300 },
  { name: "pressure_io", label: "I/O pressure", topic: "Pressure", format: asShare, hue: 85 },
  { name: "ipc", label: "IPC", topic: "Instructions a cycle", format: asRatio, hue: 135, isKey: true },
  { name: "cache_miss_rate", label: "Cache misses", topic: "Misses and stalls", format: asShare, hue: 48 },
  { name: "branch_miss_rate", label: "Branch misses", topic: "Misses and stalls", format: asShare, hue: 200 },
  { name: "frontend_stall_rate", label: "Front-end stalls", topic: "Misses and stalls", format: asShare, hue: 275 },
  { name: "backend_stall_rate", label: "Back-end stalls", topic: "Misses and stalls", format: asShare, hue: 10 },
  { name: "memory_bytes_per_second", label: "Memory traffic", topic: "Memory", format: asRate, hue: 225 },
];

export function useTelemetry(host: string | null, period: Period, refreshInterval = 0) {
  const path = host === null ? null : withQuery("/v1/telemetry", { host, ...period });
  return useApi<{ telemetry: Readings[] }>(path, { refreshInterval });
}

/** A series for each reading that the host has. All but the key ones start hidden. */
export function telemetrySeries(windows: Readings[]): (Series & { topic: string })[] {
  const times = windows.map((window) => window.at ?? 0);
  return READINGS.filter(({ name }) => windows.some((window) => name in window)).map(({ name, isKey, ...rest }) => ({
    ...rest,
    times,
    values: windows.map((window) => window[name] ?? null),
    isHidden: !isKey,
  }));
}
