import { navigate } from "wouter/use-browser-location";
import { useMayChange } from "../api/caller";
import { ApiError, change } from "../api/client";
import type { Host, Job } from "../api/types";
import { jobUrl, setParameters, useParameters } from "../lib/url";
import { Dialog } from "../ui/Dialog";
import { Icon } from "../ui/Icon";

const PROFILERS = [
  ["cpu", "CPU time"],
  ["wall", "Wall time"],
  ["branches", "Branch records"],
] as const;

function jobOf(form: FormData) {
  const list = (name: string) =>
    (form.get(name) as string)
      .split(",")
      .map((word) => word.trim())
      .filter(Boolean);
  const labels = list("labels").map((label): [string, string] => {
    const [, key, value = ""] = /^([^=]+)=(.*)$/.exec(label) ?? [];
    if (!key) throw new ApiError(0, `'${label}' is not a label`, "write it like region=eu");
    return [key.trim(), value.trim()];
  });
  if (!form.has("everything") && !["services", "hosts", "labels"].some((name) => list(name).length))
    throw new ApiError(0, "the job selects nothing", "name a service, host or label, or choose the whole fleet");
  return {
    services: list("services"),
    hosts: list("hosts"),
    labels: Object.fromEntries(labels),
    seconds: Number(form.get("seconds")),
    frequency: Number(form.get("frequency")),
    profilers: form.getAll("profilers"),
    events: list("events"),
  };
}

function ListField(props: {
  label: string;
  name: string;
  placeholder: string;
  suggestions?: string[];
  value?: string;
}) {
  const { label, name, placeholder, suggestions = [], value } = props;
  return (
    <label>
      {label}
      <input
        name={name}
        list={`${name}-list`}
        placeholder={placeholder}
        defaultValue={value}
        autoComplete="off"
        spellCheck={false}
      />
      <datalist id={`${name}-list`}>
        {[...new Set(suggestions)].map((suggestion) => (
          <option key={suggestion} value={suggestion} />
        ))}
      </datalist>
    </label>
  );
}

/** The button and the form that start a job. */
export function ProfileNow({ hosts, host }: { hosts: Host[]; host?: string }) {
  const isOpen = useParameters().has("profile");
  if (!useMayChange()) return null;
  const live = hosts.filter((one) => one.is_live);
  const close = () => setParameters({ profile: null }, { replace: true });
  const start = async (form: FormData) => {
    const job = await change<Job>("POST", "/v1/jobs", jobOf(form));
    close();
    navigate(jobUrl(job.id));
  };
  return (
    <>
      <button className="primary" onClick={() => setParameters({ profile: 1 }, { replace: true })}>
        <Icon name="play" /> Profile now
      </button>
      {isOpen && (
        <Dialog title="Profile now" verb="Start" onSubmit={start} onClose={close}>
          <p className="muted">Each host samples within its own limits. Lists are separated by commas.</p>
          <ListField
            label="Services"
            name="services"
            placeholder="All"
            suggestions={live.flatMap((one) => one.services ?? [])}
          />
          <ListField
            label="Hosts"
            name="hosts"
            placeholder="All"
            suggestions={live.map((one) => one.host)}
            value={host}
          />
          <ListField label="Labels" name="labels" placeholder="Any; or such as region=eu" />
          <label className="check">
            <input type="checkbox" name="everything" /> The whole fleet, if these are empty
          </label>
          <div className="row">
            <label>
              Seconds <input name="seconds" type="number" min={1} required defaultValue={30} />
            </label>
            <label>
              Samples a second <input name="frequency" type="number" min={1} required defaultValue={99} />
            </label>
          </div>
          <div className="row" role="group" aria-label="What to record">
            {PROFILERS.map(([value, text]) => (
              <label key={value} className="check">
                <input type="checkbox" name="profilers" value={value} defaultChecked={value === "cpu"} /> {text}
              </label>
            ))}
          </div>
          <ListField
            label="Counters"
            name="events"
            placeholder="None; or such as cache-misses"
            suggestions={["cache-misses", "branch-misses", "instructions", "page-faults"]}
          />
        </Dialog>
      )}
    </>
  );
}
