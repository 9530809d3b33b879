/** The tables beside the graph: top functions, hot lines, and all about one function. */
import { memo, useMemo, type ReactNode } from "react";
import { percent, points } from "../lib/format";
import { setParameters } from "../lib/url";
import { Icon } from "../ui/Icon";
import { Segments } from "../ui/parts";
import { Empty } from "../ui/states";
import { Table, type Column } from "../ui/Table";
import { neighbours, type Neighbour } from "./calls";
import { shadeOf, swatchColour } from "./colours";
import { changeOf, shareOf, type Func, type Line, type Profile, type Weighed, type Weight } from "./profile";

export const functionParameters = (func?: Func) => ({
  function: func?.name,
  kind: func?.kind === "native" ? null : func?.kind,
});

function FunctionButton({ func, children }: { func: Func; children?: ReactNode }) {
  return (
    <button className="function" title={func.name} onClick={() => setParameters(functionParameters(func))}>
      <i className="swatch" style={{ background: swatchColour(shadeOf(func)) }} />
      {children ?? <bdi>{func.name}</bdi>}
    </button>
  );
}

function Share({ profile, weight }: { profile: Profile; weight: Weight }) {
  const [share, change] = [shareOf(profile, weight), changeOf(profile, weight)];
  const title = `${profile.format(weight.value)}${profile.hasBase ? `, was ${profile.format(weight.base)}` : ""}`;
  return (
    <span className="share" title={title} style={{ backgroundSize: `${100 * share}% 100%` }}>
      {profile.hasBase && (
        <small className={Math.abs(change) < 0.0005 ? "muted" : change > 0 ? "grew" : "shrank"}>{points(change)}</small>
      )}{" "}
      {percent(share)}
    </span>
  );
}

/** In a difference, it sorts by the size of the change. */
function shareColumn<Row>(profile: Profile, title: string, weightOf: (row: Row) => Weight): Column<Row> {
  return {
    title,
    className: profile.hasBase ? "number wide" : "number",
    cell: (row) => <Share profile={profile} weight={weightOf(row)} />,
    order: (row) => Math.abs(changeOf(profile, weightOf(row))),
  };
}

function WeighedTable<Row extends Weighed>(props: {
  name: string;
  profile: Profile;
  first: Column<Row>;
  rows: Row[];
  sortedBy: string;
  pageSize?: number;
}) {
  const { profile, first, ...rest } = props;
  const columns = useMemo(
    () => [
      first,
      shareColumn<Row>(profile, "Self", (row) => row.self),
      shareColumn<Row>(profile, "Total", (row) => row.total),
    ],
    [profile, first],
  );
  return <Table columns={columns} {...rest} />;
}

const place = ({ file, line }: Line) => `${file.split("/").pop() ?? ""}:${line}`;

const FUNCTION: Column<Func> = {
  title: "Function",
  cell: (func) => <FunctionButton func={func} />,
  order: (func) => func.name,
};
const LINE: Column<Line> = {
  title: "Line",
  cell: ({ file, line }) => (
    <span className="place" title={`${file}:${line}`}>
      <bdi>{file.split("/").pop()}</bdi>:{line}
    </span>
  ),
  order: place,
};
const LINE_AND_FUNCTION: Column<Line> = {
  ...LINE,
  cell: (line) => (
    <FunctionButton func={line.func}>
      {LINE.cell(line)} <bdi className="muted">{line.func.name}</bdi>
    </FunctionButton>
  ),
};

function Neighbours({ profile, func, direction }: { profile: Profile; func: Func; direction: "callers" | "callees" }) {
  const rows = useMemo(() => neighbours(func, direction), [func, direction]);
  const columns: Column<Neighbour>[] = [
    { title: direction === "callers" ? "Called by" : "Calls", cell: (row) => <FunctionButton func={row.func} /> },
    shareColumn(profile, "Total", (row) => row.weight),
  ];
  return rows.length > 0 && <Table name={direction} columns={columns} rows={rows} sortedBy="Total" pageSize={8} />;
}

function Details({ profile, func }: { profile: Profile; func: Func }) {
  const lines = useMemo(() => profile.lines.filter((line) => line.func === func), [profile, func]);
  return (
    <>
      <header className="details">
        <button className="quiet" onClick={() => setParameters({ ...functionParameters(), view: null })}>
          <Icon name="back" /> All functions
        </button>
        <h2>
          <bdi>{func.name}</bdi>
        </h2>
        <small className="muted">{[shadeOf(func).label, func.binary].filter(Boolean).join(" · ")}</small>
        <div className="row">
          {(["total", "self"] as const).map((which) => (
            <p key={which}>
              <b>{percent(shareOf(profile, func[which]))}</b>{" "}
              <span className="muted">
                {which}, {profile.hasBase ? points(changeOf(profile, func[which])) : profile.format(func[which].value)}
              </span>
            </p>
          ))}
        </div>
      </header>
      <Neighbours profile={profile} func={func} direction="callers" />
      <Neighbours profile={profile} func={func} direction="callees" />
      {lines.length > 0 && (
        <WeighedTable name="own_lines" profile={profile} first={LINE} rows={lines} sortedBy="Total" pageSize={12} />
      )}
    </>
  );
}

interface Props {
  profile: Profile;
  matches: Set<Func> | null;
  chosen: Func | undefined;
  tab: "functions" | "lines";
}

function Lists({ profile, matches, tab }: Omit<Props, "chosen">) {
  const functions = useMemo(() => (matches ? [...matches] : profile.functions), [profile, matches]);
  const lines = useMemo(() => profile.lines.filter((line) => matches?.has(line.func) ?? true), [profile, matches]);
  if (!functions.length) return <Empty title="No function matches" />;
  if (tab === "functions")
    return <WeighedTable name="functions" profile={profile} first={FUNCTION} rows={functions} sortedBy="Self" />;
  if (lines.length)
    return <WeighedTable name="lines" profile={profile} first={LINE_AND_FUNCTION} rows={lines} sortedBy="Self" />;
  return (
    <Empty title="No lines are known">
      <p>
        They come from debug info: <code>anneal register NAME BINARY</code>
      </p>
    </Empty>
  );
}

const TABS = [
  ["functions", "Top functions"],
  ["lines", "Hot lines"],
] as const;

export const Sidebar = memo(function Sidebar({ profile, matches, chosen, tab }: Props) {
  return (
    <aside className="card sidebar" aria-label="Functions and lines">
      {chosen ? (
        <Details key={chosen.name} profile={profile} func={chosen} />
      ) : (
        <>
          <header>
            <Segments label="Table" options={TABS} value={tab} onChange={(table) => setParameters({ table })} />
          </header>
          <Lists profile={profile} matches={matches} tab={tab} />
        </>
      )}
    </aside>
  );
});
