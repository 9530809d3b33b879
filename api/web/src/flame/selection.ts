/** Which stacks the page shows. Its URL has the same parameters as GET /v1/stacks. */
import type { Parameters } from "../lib/url";

/** Labels, and the keys in OWN_KEYS. */
export type Terms = ReadonlyMap<string, string>;

export const OWN_KEYS = ["service", "host", "build_id", "job", "since", "until"];

export interface Selection {
  terms: Terms;
  /** What differs in the base. It is empty while a comparison is being chosen, and null if there is none. */
  base: Terms | null;
  event: string | null;
  groupBy: string | null;
}

export function parseTerms(text: string): Map<string, string> {
  const pairs = text.split(/(?<!\\),/).map((term) => /^([^=]+)=(.*)$/s.exec(term.replaceAll("\\,", ",")));
  return new Map(pairs.flatMap((pair) => (pair ? [[pair[1]?.trim() ?? "", pair[2]?.trim() ?? ""] as const] : [])));
}

/** A comma inside a term is written after a backslash. A space keeps a term's last backslash from the next comma. */
export function termsText(terms: Iterable<[string, string]>): string {
  return Array.from(terms, (term) => term.join("=").replaceAll(",", "\\,").replace(/\\$/, "\\ ")).join(",");
}

export const labelsOf = (terms: Terms) => [...terms].filter(([key]) => !OWN_KEYS.includes(key));

/** Null removes a term. */
export function changed(terms: Terms, changes: [string, string | null][]): Terms {
  const result = new Map(terms);
  for (const [key, value] of changes) {
    if (value === null) result.delete(key);
    else result.set(key, value);
  }
  return result;
}

export function readSelection(parameters: URLSearchParams): Selection {
  const base = parameters.get("base");
  return {
    terms: changed(
      parseTerms(parameters.get("select") ?? ""),
      OWN_KEYS.map((key) => [key, parameters.get(key)]),
    ),
    base: base === null ? null : parseTerms(base),
    event: parameters.get("event"),
    groupBy: parameters.get("group_by"),
  };
}

export function termParameters(terms: Terms): Parameters {
  return {
    ...Object.fromEntries(OWN_KEYS.map((key) => [key, terms.get(key)])),
    select: termsText(labelsOf(terms)) || null,
  };
}

export function stackParameters({ terms, base, event, groupBy }: Selection): Parameters {
  return { ...termParameters(terms), base: base?.size ? termsText(base) : null, event, group_by: groupBy };
}

const AGE_UNITS = new Map([
  ["s", 1],
  ["m", 60],
  ["h", 3600],
  ["d", 86400],
  ["w", 7 * 86400],
]);

/** The terms with ages made into times, so that a link shows the same samples tomorrow. */
export function frozen(terms: Terms, now: number): Terms {
  const asTime = (text: string) => {
    const [, amount, unit = ""] = /^(\d+)([a-z])$/.exec(text) ?? [];
    const seconds = AGE_UNITS.get(unit);
    return seconds ? String(now - Number(amount) * seconds) : text;
  };
  const since = terms.get("since");
  return since
    ? changed(terms, [
        ["since", asTime(since)],
        ["until", asTime(terms.get("until") ?? "0s")],
      ])
    : terms;
}
