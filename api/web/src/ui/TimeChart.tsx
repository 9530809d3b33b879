import { useEffect } from "react";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { day, minute, NOTHING, second } from "../lib/format";
import { useSize } from "../lib/hooks";
import { CANVAS_FONT, useTheme, type Theme } from "../lib/theme";
import type { TimeRange } from "./PeriodPicker";

export interface Series {
  label: string;
  times: number[];
  values: (number | null)[];
  /** Series with the same one share a scale. The first two scales get an axis. */
  format: (value: number) => string;
  hue: number;
  shape?: "area" | "dots";
  isHidden?: boolean;
}

interface Props {
  label: string;
  /** The chart is made anew when this or the range changes, so both should be memoized. */
  series: Series[];
  range?: TimeRange;
  height: number;
  onSelect?: (range: TimeRange) => void;
}

function timeLabels(_chart: uPlot, ticks: number[], _axis: number, _space: number, step: number): string[] {
  return ticks.map((time) =>
    step >= 86400 || minute(time) === "00:00" ? day(time) : step >= 60 ? minute(time) : second(time),
  );
}

function style(series: Series, scale: string, theme: Theme): uPlot.Series {
  const colour = (opacity: number) => `hsl(${series.hue} 68% ${theme === "dark" ? 66 : 45}% / ${opacity})`;
  return {
    label: series.label,
    scale,
    show: !series.isHidden,
    stroke: colour(1),
    width: 1.5,
    fill: series.shape === "area" ? colour(0.2) : undefined,
    paths: series.shape === "area" ? uPlot.paths.stepped?.({ align: 1 }) : undefined,
    points: { show: series.shape === "dots" || series.times.length === 1, size: 7, fill: colour(1) },
    value: (_chart, value: number | null) => (value === null ? NOTHING : series.format(value)),
  };
}

function optionsFor(
  { series, range, height, onSelect }: Omit<Props, "label">,
  width: number,
  theme: Theme,
): uPlot.Options {
  const formats = [...new Set(series.map(({ format }) => format))];
  const grid = { stroke: theme === "dark" ? "#ffffff12" : "#00000010", width: 1 };
  const axis = { font: CANVAS_FONT, stroke: theme === "dark" ? "#9aa1ad" : "#656c78", ticks: { show: false }, grid };
  const fromZero: uPlot.Scale = { range: (_chart, _least, most) => [0, most * 1.08 || 1] };
  const select = (chart: uPlot) => {
    const { left, width } = chart.select;
    if (width > 4) onSelect?.([Math.floor(chart.posToVal(left, "x")), Math.ceil(chart.posToVal(left + width, "x"))]);
  };
  return {
    width,
    height,
    padding: [8, formats.length > 1 ? 0 : 24, 0, 0],
    scales: { x: range ? { range } : {}, ...Object.fromEntries(formats.map((_, index) => [`y${index}`, fromZero])) },
    axes: [
      { ...axis, size: 24, gap: 8, space: 90, values: timeLabels },
      ...formats.slice(0, 2).map((format, index) => ({
        ...axis,
        scale: `y${index}`,
        side: index ? 1 : 3,
        size: 58,
        space: 22,
        grid: { ...grid, show: !index },
        values: (_chart: uPlot, ticks: number[]) => ticks.map((tick) => format(tick)),
      })),
    ],
    series: [
      {
        label: "Time",
        value: (_chart, time: number | null) => (time === null ? NOTHING : `${day(time)}, ${second(time)}`),
      },
      ...series.map((one) => style(one, `y${formats.indexOf(one.format)}`, theme)),
    ],
    cursor: {
      y: false,
      drag: { x: Boolean(onSelect), setScale: false },
      // Series have times of their own, so each shows its nearest value.
      hover: { skip: [undefined as unknown as null] },
    },
    hooks: { setSelect: [select] },
  };
}

/** Series on one time axis. Dragging selects a period. */
export function TimeChart({ label, series, range, height, onSelect }: Props) {
  const { ref, width } = useSize<HTMLDivElement>();
  const theme = useTheme();
  useEffect(() => {
    if (!ref.current || !width || !series.length) return;
    const data = uPlot.join(series.map(({ times, values }) => [times, values]));
    const chart = new uPlot(optionsFor({ series, range, height, onSelect }, width, theme), data, ref.current);
    return () => chart.destroy();
  }, [ref, series, range, height, onSelect, width, theme]);
  return <div className="chart" ref={ref} role="figure" aria-label={label} style={{ minHeight: height + 24 }} />;
}
