import { useMemo, useState, type ReactNode } from "react";
import { count } from "../lib/format";
import { setParameters, useParameters } from "../lib/url";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** Makes it sortable. Numbers start with the greatest, and text with A. */
  order?: (row: Row) => number | string;
  className?: string;
}

interface Props<Row> {
  /** Also names the parameter that holds its order. */
  name: string;
  columns: Column<Row>[];
  rows: Row[];
  /** The title of the column that it is sorted by at first; by default, rows stay as they are. */
  sortedBy?: string;
  pageSize?: number;
  isCurrent?: (row: Row) => boolean;
  /** For rows that hold state, which must follow its row when others are added. */
  rowKey?: (row: Row) => string;
}

const alphabet = new Intl.Collator("en", { numeric: true });

function sorted<Row>(rows: Row[], order: (row: Row) => number | string, isReversed: boolean): Row[] {
  const keyed = rows.map((row) => ({ row, key: order(row) }));
  keyed.sort(({ key: a }, { key: b }) =>
    typeof a === "number" && typeof b === "number" ? b - a : alphabet.compare(String(a), String(b)),
  );
  return (isReversed ? keyed.reverse() : keyed).map(({ row }) => row);
}

export function Table<Row>({ name, columns, rows, sortedBy, pageSize = 50, isCurrent, rowKey }: Props<Row>) {
  const parameter = `sort_${name}`;
  const choice = useParameters().get(parameter) ?? sortedBy ?? "";
  const isReversed = choice.startsWith("-");
  const active = columns.find((column) => column.title === choice.replace(/^-/, ""));
  const order = active?.order;
  const inOrder = useMemo(() => (order ? sorted(rows, order, isReversed) : rows), [rows, order, isReversed]);
  const [limit, setLimit] = useState(pageSize);

  const startsFalling = rows[0] !== undefined && typeof order?.(rows[0]) === "number";
  const direction = startsFalling === isReversed ? "ascending" : "descending";
  const sortBy = (title: string) =>
    setParameters({ [parameter]: choice === title ? `-${title}` : title }, { replace: true });
  return (
    <div className="table">
      <table aria-label={name}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.title} className={column.className} aria-sort={column === active ? direction : undefined}>
                {column.order ? <button onClick={() => sortBy(column.title)}>{column.title}</button> : column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {inOrder.slice(0, limit).map((row, index) => (
            <tr key={rowKey?.(row) ?? index} aria-current={isCurrent?.(row)}>
              {columns.map((column) => (
                <td key={column.title} className={column.className}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > limit && (
        <button className="quiet more" onClick={() => setLimit(limit * 4)}>
          Show more of the {count(rows.length)}
        </button>
      )}
    </div>
  );
}
