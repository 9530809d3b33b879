/** The small pieces that pages are made of. */
import { useEffect, useId, type ReactNode } from "react";
import type { Tally } from "../api/types";
import { age, count, fullTime, NOTHING, percent, sum } from "../lib/format";
import { setParameters, useParameters } from "../lib/url";
import { Icon } from "./Icon";

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · Anneal`;
  }, [title]);
}

export function Page(props: { title: string; beside?: ReactNode; actions?: ReactNode; children: ReactNode }) {
  useTitle(props.title);
  return (
    <div className="page">
      <header className="row">
        <h1>{props.title}</h1>
        {props.beside}
        <div className="row end">{props.actions}</div>
      </header>
      {props.children}
    </div>
  );
}

export function Card(props: { title: string; note?: string; actions?: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <header className="row">
        <h2 id={id}>{props.title}</h2>
        {props.note && <span className="muted">{props.note}</span>}
        <div className="row end">{props.actions}</div>
      </header>
      {props.children}
    </section>
  );
}

export function Tile(props: { label: string; value: string; tone?: Tone; children?: ReactNode }) {
  return (
    <div className="tile" role="group" aria-label={props.label}>
      <span className="muted">{props.label}</span>
      <strong className={props.tone}>{props.value}</strong>
      <small className="muted">{props.children}</small>
    </div>
  );
}

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ReactNode }) {
  return <span className={`badge ${tone}`}>{children}</span>;
}

export function Meter({ share, tone = "info", children }: { share: number; tone?: Tone; children?: ReactNode }) {
  return (
    <span className={`meter ${tone}`}>
      <span className="track" aria-hidden>
        <i style={{ width: `${Math.min(100, 100 * share || 0)}%` }} />
      </span>
      <span>{children}</span>
    </span>
  );
}

export function Ago({ time }: { time: number | null }) {
  return time ? <time title={fullTime(time)}>{age(Date.now() / 1000 - time)}</time> : NOTHING;
}

/** Rows with nothing to say are left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(facts)
        .filter(([, value]) => Boolean(value))
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** How a whole divides. */
export function Shares({ parts }: { parts: (Tally & { tone?: Tone })[] }) {
  const total = sum(parts.map((part) => part.count));
  return (
    <ul className="shares">
      {parts.map((part) => (
        <li key={part.reason}>
          <span>{part.reason}</span>
          <span className="muted">{count(part.count)}</span>
          <Meter share={part.count / total} tone={part.tone}>
            {percent(part.count / total)}
          </Meter>
        </li>
      ))}
    </ul>
  );
}

export function Segments<Value extends string>(props: {
  label: string;
  options: readonly (readonly [Value, string])[];
  value: Value;
  onChange: (value: Value) => void;
}) {
  return (
    <div className="segments" role="group" aria-label={props.label}>
      {props.options.map(([value, text]) => (
        <button key={value} type="button" aria-pressed={value === props.value} onClick={() => props.onChange(value)}>
          {text}
        </button>
      ))}
    </div>
  );
}

/** Edits the parameter `search`. The key "/" comes here. */
export function SearchBox({ label, hint }: { label: string; hint?: string }) {
  const id = useId();
  useEffect(() => {
    const focus = (event: KeyboardEvent) => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      document.getElementById(id)?.focus();
    };
    addEventListener("keydown", focus);
    return () => removeEventListener("keydown", focus);
  }, [id]);
  return (
    <label className="search" title={hint}>
      <Icon name="search" />
      <input
        id={id}
        type="search"
        aria-label={label}
        placeholder={label}
        spellCheck={false}
        value={useParameters().get("search") ?? ""}
        onChange={(event) => setParameters({ search: event.target.value || null }, { replace: true })}
      />
      <kbd aria-hidden>/</kbd>
    </label>
  );
}
