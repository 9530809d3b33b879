import { useMemo, useState } from "react";
import { useMayChange } from "../api/caller";
import { change, useApi } from "../api/client";
import type { MovedFunction, Version, VersionLine } from "../api/types";
import { count, NOTHING, percent, shortId } from "../lib/format";
import { setParameters, useParameters } from "../lib/url";
import { Dialog } from "../ui/Dialog";
import { Ago, Badge, Meter } from "../ui/parts";
import { Loaded } from "../ui/states";
import { Table, type Column } from "../ui/Table";
import { TimeChart, type Series } from "../ui/TimeChart";
import { Moved } from "./Moved";
import { binaryPath } from "./names";

interface Pin {
  name: string;
  /** Null removes the pins. */
  digest: string | null;
  verb: string;
}

function PinDialog({ name, digest, verb, onClose }: Pin & { onClose: () => void }) {
  const path = binaryPath(name, "/pin");
  const submit = () => (digest ? change("PUT", path, { version: digest }) : change("DELETE", path));
  return (
    <Dialog title={`${verb} ${name}?`} verb={verb} onSubmit={submit} onClose={onClose}>
      <p>
        {digest
          ? `Builds will pull version ${shortId(digest)}, whatever is published later, until it is unpinned.`
          : "Builds will pull the latest version again, for every architecture and selection."}
      </p>
    </Dialog>
  );
}

/** The dialog keeps to what was asked, though the page behind it loads again and the button becomes its opposite. */
export function PinButton(pin: Pin) {
  const [asked, setAsked] = useState<Pin | null>(null);
  if (!useMayChange()) return null;
  return (
    <>
      <button onClick={() => setAsked(pin)}>{pin.verb}</button>
      {asked && <PinDialog {...asked} onClose={() => setAsked(null)} />}
    </>
  );
}

function columnsFor(name: string): Column<Version>[] {
  return [
    {
      title: "Version",
      cell: ({ digest, is_latest, is_pinned }) => (
        <>
          <code title={digest}>{shortId(digest)}</code> {is_latest && <Badge tone="info">Latest</Badge>}{" "}
          {is_pinned && <Badge tone="warn">Pinned</Badge>}
        </>
      ),
    },
    { title: "Made", cell: (version) => <Ago time={version.created_at} /> },
    { title: "Why", cell: ({ reason }) => reason },
    {
      title: "Drift",
      cell: ({ drift, parent }) => (parent && drift !== null ? <Meter share={drift}>{percent(drift)}</Meter> : NOTHING),
    },
    { title: "Samples", cell: ({ samples }) => count(samples), className: "number" },
    {
      title: "Built into",
      cell: ({ built_into }) =>
        built_into.map((label) => label.replace(/^([0-9a-f]{8})[0-9a-f]{8,}$/, "$1")).join(", ") || NOTHING,
      className: "name",
    },
    {
      title: "Actions",
      className: "actions",
      cell: ({ digest, parent, is_latest, is_pinned }) => (
        <>
          {parent && <button onClick={() => setParameters({ version: digest })}>What moved</button>}
          <PinButton
            name={name}
            digest={is_pinned ? null : digest}
            verb={is_pinned ? "Unpin" : is_latest ? "Pin" : "Roll back"}
          />
        </>
      ),
    },
  ];
}

function Changes({ name, from, to }: { name: string; from: string; to: string }) {
  const query = useApi<{ functions: MovedFunction[] }>(binaryPath(name, `/changes/${from}/${to}`));
  return (
    <div className="evidence">
      <h3>
        From {shortId(from)} to {shortId(to)}
      </h3>
      <Loaded query={query}>{({ functions }) => <Moved functions={functions} measure="Change in share" />}</Loaded>
    </div>
  );
}

const FEWEST_CHARTED = 3;
const asDrift = (value: number) => percent(value, 0);

function DriftChart({ versions }: { versions: Version[] }) {
  const series = useMemo((): Series[] => {
    const later = versions.filter(({ parent }) => parent).toReversed();
    const [times, values] = [later.map((version) => version.created_at), later.map((version) => version.drift)];
    return [{ label: "Drift from the version before", times, values, format: asDrift, hue: 245, shape: "dots" }];
  }, [versions]);
  return <TimeChart label="Drift" series={series} height={110} />;
}

export function Versions({ name, line }: { name: string; line: VersionLine }) {
  const wanted = useParameters().get("version");
  const shown = line.versions.find(({ digest }) => digest === wanted);
  return (
    <>
      {line.versions.length > FEWEST_CHARTED && <DriftChart versions={line.versions} />}
      <Table
        name="versions"
        columns={columnsFor(name)}
        rows={line.versions}
        rowKey={({ digest, created_at }) => `${digest} ${created_at}`}
        pageSize={8}
        isCurrent={(version) => version === shown}
      />
      {shown?.parent && <Changes name={name} from={shown.parent} to={shown.digest} />}
    </>
  );
}
