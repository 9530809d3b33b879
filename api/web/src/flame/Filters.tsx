import { useApi } from "../api/client";
import type { StackChoices } from "../api/types";
import { shortId } from "../lib/format";
import { setParameters, withQuery } from "../lib/url";
import { Icon, IconButton } from "../ui/Icon";
import { last, periodOf, PeriodPicker, type Period, type Preset, type TimeRange } from "../ui/PeriodPicker";
import { optionsOf, Picker, type Option } from "../ui/Picker";
import { Face } from "../ui/Popover";
import { changed, labelsOf, parseTerms, termParameters, termsText, type Selection, type Terms } from "./selection";

const EVENT_NAMES = new Map([
  ["cpu", "CPU time"],
  ["wall", "Wall time"],
  ["off-cpu", "Off-CPU time"],
]);
const RECENT = [
  last("5m", "5 minutes"),
  last("15m", "15 minutes"),
  last("1h", "hour"),
  last("6h", "6 hours"),
  last(null, "day"),
  last("7d", "7 days"),
  last("30d", "30 days"),
];

export const eventName = (event: string) => EVENT_NAMES.get(event) ?? event;
export const isTimeEvent = (event: string) => EVENT_NAMES.has(event);

export function useChoices(terms: Terms): StackChoices | undefined {
  const path = withQuery("/v1/stacks/choices", { service: terms.get("service"), since: terms.get("since") });
  return useApi<StackChoices>(path, { keepPreviousData: true }).data;
}

function buildOption({ build_id, name, release, path }: StackChoices["builds"][number]): Option {
  const title = name ?? path?.split("/").pop();
  return {
    value: build_id,
    text: [title, release ?? shortId(build_id)].filter(Boolean).join(" "),
    note: release ? shortId(build_id) : undefined,
  };
}

function earlier(range: TimeRange | undefined): Preset[] {
  const same = { since: null, until: null, text: "Same" };
  if (!range) return [same];
  const [since, until] = range;
  const shifts = [
    [until - since, "The period before"],
    [86400, "A day earlier"],
    [7 * 86400, "A week earlier"],
  ] as const;
  return [same, ...shifts.map(([shift, text]) => ({ ...periodOf([since - shift, until - shift]), text }))];
}

interface PickersProps {
  terms: Terms;
  choices: StackChoices | undefined;
  /** What a term that is not set means. */
  nothing: string;
  presets: Preset[];
  range: TimeRange | undefined;
  onChange: (terms: Terms) => void;
}

function TermPickers({ terms, choices, nothing, presets, range, onChange }: PickersProps) {
  const set = (...changes: [string, string | null][]) => onChange(changed(terms, changes));
  const picker = (key: string, label: string, options: Option[]) => (
    <Picker
      label={label}
      value={terms.get(key) ?? null}
      options={options}
      isOpenEnded
      onChange={(value) => set([key, value])}
    />
  );
  const labels = choices?.labels.map(({ key, value }) => termsText([[key, value]]));
  const period: Period = { since: terms.get("since") ?? null, until: terms.get("until") ?? null };
  return (
    <>
      {picker("service", "Service", optionsOf(nothing, choices?.services))}
      {picker("host", "Host", optionsOf(nothing, choices?.hosts))}
      {picker("build_id", "Build", [...optionsOf(nothing), ...(choices?.builds.map(buildOption) ?? [])])}
      {[...terms]
        .filter(([key]) => key === "job")
        .concat(labelsOf(terms))
        .map(([key, value]) => (
          <button key={key} className="set" title="Remove this filter" onClick={() => set([key, null])}>
            <Face label={key} value={value} />
            <Icon name="close" />
          </button>
        ))}
      <Picker
        label="Label"
        value={null}
        options={optionsOf(labelsOf(terms).length ? "Add" : nothing, labels)}
        isOpenEnded
        onChange={(text) => set(...parseTerms(text ?? ""))}
      />
      <PeriodPicker
        period={period}
        presets={presets}
        range={range}
        onChange={({ since, until }) => set(["since", since], ["until", until])}
      />
    </>
  );
}

interface Props {
  selection: Selection;
  range: TimeRange | undefined;
}

export function Filters({ selection, range }: Props) {
  const choices = useChoices(selection.terms);
  const events = ["cpu", ...(choices?.events ?? []).filter((event) => event !== "cpu")];
  const groups = new Set(["none", "service", "host", ...(choices?.labels.map(({ key }) => key) ?? [])]);
  const presets = selection.terms.has("job") ? [{ since: null, until: null, text: "The job’s" }] : RECENT;
  return (
    <>
      <Picker
        label="Show"
        value={selection.event}
        options={events.map((event) => ({ value: event === "cpu" ? null : event, text: eventName(event) }))}
        onChange={(event) => setParameters({ event })}
      />
      <TermPickers
        terms={selection.terms}
        choices={choices}
        nothing="All"
        presets={presets}
        range={range}
        onChange={(terms) => setParameters(termParameters(terms))}
      />
      <Picker
        label="Group"
        value={selection.groupBy}
        options={optionsOf("Auto", [...groups])}
        onChange={(key) => setParameters({ group_by: key })}
      />
    </>
  );
}

export function BaseFilters({ selection, base, range }: Props & { base: Terms }) {
  const choices = useChoices(new Map([...selection.terms, ...base]));
  return (
    <div className="row base" role="group" aria-label="Compared with">
      <b>Compared with</b>
      <TermPickers
        terms={base}
        choices={choices}
        nothing="Same"
        presets={earlier(range)}
        range={range}
        onChange={(terms) => setParameters({ base: termsText(terms) })}
      />
      {!base.size && <span className="muted">Choose what differs.</span>}
      <IconButton icon="close" label="Stop comparing" onClick={() => setParameters({ base: null })} />
    </div>
  );
}
