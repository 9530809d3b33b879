import { useCallback, useMemo } from "react";
import { useSeesFleet } from "../api/caller";
import { useApi } from "../api/client";
import type { StackTimeline } from "../api/types";
import { telemetrySeries, useTelemetry } from "../hosts/telemetry";
import { compact } from "../lib/format";
import { setParameters, useParameters, withQuery } from "../lib/url";
import { periodOf, type TimeRange } from "../ui/PeriodPicker";
import { optionsOf, Picker } from "../ui/Picker";
import { TimeChart, type Series } from "../ui/TimeChart";
import { isTimeEvent, useChoices } from "./Filters";
import { changed, termParameters, type Selection, type Terms } from "./selection";

export function useTimeline(terms: Terms | null, event: string | null) {
  const path = terms && withQuery("/v1/stacks/timeline", { ...termParameters(terms), event });
  return useApi<StackTimeline>(path, { revalidateOnFocus: false, keepPreviousData: Boolean(terms) });
}

function rateSeries({ since, step, weights }: StackTimeline, event: string, label: string, hue: number): Series {
  // The last value is repeated, to close its step.
  const rates = [...weights, ...weights.slice(-1)].map((weight) => weight / step / (isTimeEvent(event) ? 1e9 : 1));
  return {
    label,
    hue,
    times: rates.map((_, index) => since + index * step),
    values: rates,
    format: compact,
    shape: "area",
  };
}

/** The selection's weight over time, with one host's telemetry. */
export function Timeline(props: { selection: Selection; timeline: StackTimeline; range: TimeRange }) {
  const { selection, timeline, range } = props;
  const { terms, base } = selection;
  const event = selection.event ?? "cpu";
  const hosts = useChoices(terms)?.hosts;
  const usualHost = terms.get("host") ?? (hosts?.length === 1 ? hosts[0] : undefined);
  const chosenHost = useParameters().get("telemetry");
  const seesFleet = useSeesFleet();
  const host = seesFleet ? (chosenHost ?? usualHost ?? null) : null;
  const readings = useTelemetry(host, periodOf(range)).data?.telemetry;
  const isBaseAlongside = base?.size && !["since", "until", "job"].some((key) => base.has(key));
  const baseTerms = isBaseAlongside ? changed(terms, [...base, ...Object.entries(periodOf(range))]) : null;
  const baseTimeline = useTimeline(baseTerms, selection.event).data;

  const series = useMemo(() => {
    const unit = event === "cpu" ? "Cores" : isTimeEvent(event) ? "Threads" : `${event} a second`;
    return [
      rateSeries(timeline, event, unit, 24),
      ...(baseTimeline ? [rateSeries(baseTimeline, event, "Compared with", 215)] : []),
      ...telemetrySeries(readings ?? []),
    ];
  }, [timeline, baseTimeline, readings, event]);

  const { step } = timeline;
  const selectSteps = useCallback(
    ([since, until]: TimeRange) =>
      setParameters({ ...periodOf([Math.floor(since / step) * step, Math.ceil(until / step) * step]) }),
    [step],
  );

  return (
    <section className="card timeline" aria-label="Time line">
      <TimeChart
        label="Weight and telemetry over time"
        series={series}
        range={range}
        height={96}
        onSelect={selectSteps}
      />
      <div className="row">
        <small className="muted">Drag to select a period.</small>
        {seesFleet && (
          <Picker
            label="Telemetry"
            value={chosenHost}
            options={optionsOf(usualHost ?? "None", hosts)}
            onChange={(telemetry) => setParameters({ telemetry })}
          />
        )}
      </div>
    </section>
  );
}
