import type { ComparedBuild, Version } from "../api/types";
import { shortId } from "../lib/format";

export const binaryPath = (name: string, rest = "") => `/v1/binaries/${encodeURIComponent(name)}${rest}`;

export const buildName = ({ release, build_id }: ComparedBuild) => release ?? shortId(build_id ?? "");

/** A build names the file that it was compiled with, which may be any format of a version. */
export const hasFile = (version: Version, digest: string | null) =>
  Object.values(version.files ?? {}).some((file) => file === digest);
