/** All that decides what a page shows is in its URL. */
import { useMemo } from "react";
import { navigate, useSearch } from "wouter/use-browser-location";

/** Null removes a parameter, or leaves it out. */
export type Parameters = Record<string, string | number | null | undefined>;

export function withQuery(path: string, parameters: Parameters, start = ""): string {
  const query = new URLSearchParams(start);
  for (const [name, value] of Object.entries(parameters)) {
    if (value === null || value === undefined) query.delete(name);
    else query.set(name, String(value));
  }
  return query.size ? `${path}?${query.toString()}` : path;
}

export function useParameters(): URLSearchParams {
  const search = useSearch();
  return useMemo(() => new URLSearchParams(search), [search]);
}

/** `replace` keeps small steps, such as typing, out of the history. */
export function setParameters(changes: Parameters, options?: { replace: boolean }) {
  navigate(withQuery(location.pathname, changes, location.search), options);
}

export const binaryUrl = (name: string) => withQuery("/binary", { name });
export const hostUrl = (name: string) => withQuery("/host", { name });
export const jobUrl = (id: number) => withQuery("/job", { id });
export const flameUrl = (parameters: Parameters) => withQuery("/flame", parameters);
