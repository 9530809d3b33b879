export const NOTHING = "–";

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const small = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 2 });
const ages = new Intl.RelativeTimeFormat("en-US");

export const count = (value: number) => whole.format(value);
export const compact = (value: number) => brief.format(value);
export const plural = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const shortId = (id: string) => id.slice(0, 8);
export const capitalized = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

export function cores(value: number): string {
  if (value > 0 && value < 0.001) return "<0.001";
  return Math.abs(value) < 1 ? small.format(value) : compact(value);
}

export function percent(share: number | null | undefined, digits = 1): string {
  if (share === null || share === undefined || Number.isNaN(share)) return NOTHING;
  const least = 10 ** -digits;
  return share > 0 && share * 100 < least / 2 ? `<${least.toFixed(digits)}%` : `${(share * 100).toFixed(digits)}%`;
}

export function signedPercent(share: number, digits = 1): string {
  const size = Math.abs(share * 100).toFixed(digits);
  return `${Number(size) === 0 ? "" : share < 0 ? "−" : "+"}${size}%`;
}

/** A difference between two shares, in percentage points. */
export const points = (change: number, digits = 1) => signedPercent(change, digits).replace("%", " pp");

function inUnits(value: number, units: [size: number, name: string][]): string {
  const [size, name] = units.find(([size]) => Math.abs(value) >= size) ?? [1, ""];
  return `${compact(value / size)} ${name}`.trim();
}

export function duration(nanoseconds: number): string {
  return inUnits(nanoseconds, [
    [3600e9, "h"],
    [60e9, "min"],
    [1e9, "s"],
    [1e6, "ms"],
    [1e3, "µs"],
    [1, "ns"],
  ]);
}

export function bytes(value: number): string {
  return inUnits(value, [
    [1e9, "GB"],
    [1e6, "MB"],
    [1e3, "kB"],
    [1, "B"],
  ]);
}

export function age(seconds: number): string {
  if (seconds < 5) return "just now";
  const units = [
    [86400, "day"],
    [3600, "hour"],
    [60, "minute"],
  ] as const;
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "second"];
  return ages.format(-Math.floor(seconds / size), unit);
}

const localTime = (options: Intl.DateTimeFormatOptions) => {
  const formatter = new Intl.DateTimeFormat("en-US", { hourCycle: "h23", ...options });
  return (time: number) => formatter.format(time * 1000);
};

export const day = localTime({ month: "short", day: "numeric" });
export const minute = localTime({ timeStyle: "short" });
export const second = localTime({ timeStyle: "medium" });
export const fullTime = localTime({ dateStyle: "medium", timeStyle: "long" });

/** One word for a POSIX shell, whatever it holds. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
