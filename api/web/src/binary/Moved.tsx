import type { MovedFunction } from "../api/types";
import { percent, points, signedPercent } from "../lib/format";
import { Table, type Column } from "../ui/Table";

function Difference({ moved }: { moved: MovedFunction }) {
  const change = moved.change ?? moved.share_after - moved.share_before;
  return (
    <span className={change > 0 ? "grew" : "shrank"}>
      {(moved.change === undefined ? points : signedPercent)(change)}
    </span>
  );
}

/** The functions that moved most, between two builds or two versions. */
export function Moved({ functions, measure }: { functions: MovedFunction[]; measure: string }) {
  const columns: Column<MovedFunction>[] = [
    {
      title: "Function that moved",
      cell: (moved) => <bdi title={moved.function}>{moved.function}</bdi>,
      className: "name",
    },
    { title: "Share before", cell: (moved) => percent(moved.share_before), className: "number" },
    { title: "After", cell: (moved) => percent(moved.share_after), className: "number" },
    { title: measure, cell: (moved) => <Difference moved={moved} />, className: "number" },
  ];
  return <Table name="moved" columns={columns} rows={functions} pageSize={6} />;
}
