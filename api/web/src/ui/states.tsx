/** What a view shows in place of its data. */
import { Component, type ReactNode } from "react";
import type { ApiError, Query } from "../api/client";
import { capitalized } from "../lib/format";
import type { Tone } from "./parts";

/** The server's advice, in which commands stand between backquotes, or last after a colon. */
export function Advice({ text }: { text: string }) {
  return capitalized(text)
    .replace(/: (anneal [^`]+?)(\.?)$/, ": `$1`$2")
    .split(/`([^`]+)`/)
    .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

export function Notice(props: { tone: Tone; title: string; remedy?: string | null; children?: ReactNode }) {
  return (
    <div className={`notice ${props.tone}`} role={props.tone === "bad" ? "alert" : "note"}>
      <p>
        <strong>{capitalized(props.title)}</strong> {props.remedy && <Advice text={props.remedy} />}
      </p>
      {props.children}
    </div>
  );
}

export function Failure({ error, onRetry }: { error: ApiError | undefined; onRetry?: () => void }) {
  return (
    error && (
      <Notice tone="bad" title={`${error.message}.`} remedy={error.remedy && `${error.remedy}.`}>
        {onRetry && <button onClick={onRetry}>Try again</button>}
      </Notice>
    )
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <h3>{title}</h3>
      {children}
    </div>
  );
}

export function Loading() {
  return (
    <div className="loading" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

/** Data that has loaded once stays on show, below the error, while the server fails. */
export function Loaded<Data>({ query, children }: { query: Query<Data>; children: (data: Data) => ReactNode }) {
  return (
    <>
      <Failure error={query.error} onRetry={() => void query.mutate()} />
      {query.data === undefined ? !query.error && <Loading /> : children(query.data)}
    </>
  );
}

/** Keeps a fault in one page from blanking the window. */
export class Boundary extends Component<{ children: ReactNode }, { fault?: string }> {
  state: { fault?: string } = {};

  static getDerivedStateFromError(error: unknown) {
    return { fault: String(error) };
  }

  render() {
    if (this.state.fault === undefined) return this.props.children;
    return (
      <Notice tone="bad" title="This page could not be drawn." remedy={this.state.fault}>
        <button onClick={() => location.reload()}>Reload</button>
      </Notice>
    );
  }
}
