import { useApi } from "./client";
import type { Caller } from "./types";

export const useCaller = () => useApi<Caller>("/v1/whoami").data;

/** Whether to offer pins and jobs. The server has the last word. */
export function useMayChange(): boolean {
  const role = useCaller()?.role;
  return role === "owner" || role === "admin";
}

/** True until the server says otherwise, so that the usual case does not wait. */
export const useSeesFleet = () => useCaller()?.sees_fleet ?? true;
