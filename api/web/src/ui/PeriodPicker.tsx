import { day, minute, second } from "../lib/format";
import { Face, Popover } from "./Popover";

/** Each end is an age such as "15m", a Unix time, or null for the server's default. */
export type Period = Record<"since" | "until", string | null>;

export type Preset = Period & { text: string };
export type TimeRange = [since: number, until: number];

export const last = (since: string | null, text: string): Preset => ({ since, until: null, text: `Last ${text}` });
export const periodOf = ([since, until]: TimeRange): Period => ({ since: since.toFixed(0), until: until.toFixed(0) });

const isTime = (text: string | null) => /^\d{10}$/.test(text ?? "");

function describe({ since, until }: Period): string {
  if (!isTime(since) || !isTime(until)) return until ? `${since ?? "…"} to ${until}` : `Since ${since ?? "…"}`;
  const [start, end] = [Number(since), Number(until)];
  const clock = end - start < 600 ? second : minute;
  return `${day(start)}, ${clock(start)} – ${day(start) === day(end) ? "" : `${day(end)}, `}${clock(end)}`;
}

function forInput(time: number): string {
  const offsetSeconds = new Date(time * 1000).getTimezoneOffset() * 60;
  return new Date((time - offsetSeconds) * 1000).toISOString().slice(0, 19);
}

function fromForm(form: FormData): Period {
  const time = (name: string) => new Date(form.get(name) as string).getTime() / 1000;
  const [since, until] = [time("since"), time("until")];
  return periodOf([Math.min(since, until), Math.max(since, until)]);
}

interface Props {
  period: Period;
  presets: Preset[];
  /** What is on show, from which a period of one's own starts. */
  range: TimeRange | undefined;
  onChange: (period: Period) => void;
}

export function PeriodPicker({ period, presets, range, onChange }: Props) {
  const preset = presets.find(({ since, until }) => since === period.since && until === period.until);
  const now = Date.now() / 1000;
  const [start, end] = range ?? [now - 3600, now];
  return (
    <Popover
      face={<Face label="Time" value={preset?.text ?? describe(period)} />}
      isSet={Boolean(period.since ?? period.until)}
    >
      {(close) => {
        const choose = ({ since, until }: Period) => {
          close();
          onChange({ since, until });
        };
        return (
          <>
            {presets.map((option) => (
              <button
                key={option.text}
                className={option === preset ? "item chosen" : "item"}
                onClick={() => choose(option)}
              >
                {option.text}
              </button>
            ))}
            <form
              className="fields"
              onSubmit={(event) => {
                event.preventDefault();
                choose(fromForm(new FormData(event.currentTarget)));
              }}
            >
              <label>
                From <input name="since" type="datetime-local" step={1} required defaultValue={forInput(start)} />
              </label>
              <label>
                To <input name="until" type="datetime-local" step={1} required defaultValue={forInput(end)} />
              </label>
              <button className="primary">Apply</button>
            </form>
          </>
        );
      }}
    </Popover>
  );
}
