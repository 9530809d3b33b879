/** Requests to the server. Each shows both halves of the session: the cookie, and the key that this origin stores. */
import { useEffect } from "react";
import useSWR, { mutate, preload, type SWRConfiguration, type SWRResponse } from "swr";
import { storedValue } from "../lib/stored";

export const sessionKey = storedValue("anneal.session");

export class ApiError extends Error {
  constructor(
    /** 0 if there was no answer. */
    readonly status: number,
    message: string,
    readonly remedy?: string | null,
  ) {
    super(message);
  }
}

async function errorOf(response: Response): Promise<ApiError> {
  const body = (await response.json().catch(() => ({}))) as { error?: { message: string; remedy?: string | null } };
  return new ApiError(
    response.status,
    body.error?.message ?? `the server answered ${response.status}`,
    body.error?.remedy,
  );
}

async function send(path: string, options: RequestInit): Promise<Response> {
  const response = await fetch(path, options).catch(() => {
    throw new ApiError(0, "the server cannot be reached", "check that it is running, and your connection to it");
  });
  if (!response.ok) throw await errorOf(response);
  return response;
}

export async function request(method: string, path: string, body?: object): Promise<Response> {
  const key = sessionKey.get() ?? "";
  try {
    return await send(path, { method, headers: { "Anneal-Session-Key": key }, body: JSON.stringify(body) });
  } catch (error) {
    if (error instanceof ApiError && error.status === 401 && key === sessionKey.get()) sessionKey.set(null);
    throw error;
  }
}

export async function signIn(token: string): Promise<void> {
  if (!/^[!-~]+$/.test(token)) throw new ApiError(0, "that is not a token", "a token is one word of ASCII characters");
  const response = await send("/v1/session", { method: "POST", headers: { Authorization: `Bearer ${token}` } });
  sessionKey.set(((await response.json()) as { key: string }).key);
}

export async function signOut(): Promise<void> {
  await request("DELETE", "/v1/session");
  sessionKey.set(null);
}

/** Makes a change, and loads what is on show again. */
export async function change<Reply>(method: string, path: string, body?: object): Promise<Reply> {
  const reply = (await (await request(method, path, body)).json()) as Reply;
  await mutate((key) => Array.isArray(key) && key[0] === sessionKey.get());
  return reply;
}

export async function download(path: string, fileName: string): Promise<void> {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request("GET", path)).blob());
  link.download = fileName;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export type Query<Data> = SWRResponse<Data, ApiError>;

const readJson = <Data>(response: Response) => response.json() as Promise<Data>;

/** Replies are cached for each session apart. */
const cacheKey = (path: string) => [sessionKey.get(), path];

/** A null path loads nothing. */
export function useApi<Data>(
  path: string | null,
  options: SWRConfiguration<Data, ApiError> = {},
  read: (response: Response) => Promise<Data> = readJson,
): Query<Data> {
  return useSWR<Data, ApiError>(path && cacheKey(path), async () => read(await request("GET", path ?? "")), {
    shouldRetryOnError: (error) => error.status === 0 || error.status === 429 || error.status >= 500,
    ...options,
  });
}

/** Begins the request that useApi will make with the same arguments, so that the server works while React starts. */
export function startLoading(path: string, read: (response: Response) => Promise<unknown> = readJson) {
  // The page reports a failure.
  preload(cacheKey(path), async () => read(await request("GET", path))).catch(() => undefined);
}

/** Drops a large reply from the cache once it is no longer on show. */
export function useForgetting(path: string) {
  useEffect(() => {
    const key = cacheKey(path);
    return () => void mutate(key, undefined, { revalidate: true });
  }, [path]);
}
