import { useEffect, useLayoutEffect, useRef, useState, type ReactNode } from "react";
import { Icon } from "./Icon";

interface Props {
  face: ReactNode;
  isSet?: boolean;
  children: (close: () => void) => ReactNode;
}

const MARGIN = 8;

/** A button that opens a panel below itself, until Escape, a click elsewhere or the focus leaving. */
export function Popover({ face, isSet, children }: Props) {
  const [isOpen, setOpen] = useState(false);
  const whole = useRef<HTMLDivElement>(null);
  const button = useRef<HTMLButtonElement>(null);
  const panel = useRef<HTMLDivElement>(null);
  const close = () => {
    setOpen(false);
    button.current?.focus();
  };

  useEffect(() => {
    if (!isOpen) return;
    const closeIfOutside = (event: Event) => {
      if (!whole.current?.contains(event.target as Node)) setOpen(false);
    };
    const listening = new AbortController();
    for (const type of ["pointerdown", "focusin"]) addEventListener(type, closeIfOutside, { signal: listening.signal });
    return () => listening.abort();
  }, [isOpen]);

  useLayoutEffect(() => {
    if (!panel.current) return;
    const overhang = panel.current.getBoundingClientRect().right + MARGIN - document.documentElement.clientWidth;
    panel.current.style.translate = `${Math.min(0, -overhang)}px`;
    panel.current.querySelector<HTMLElement>("input, button")?.focus();
  }, [isOpen]);

  return (
    <div className="popover" ref={whole} onKeyDown={(event) => isOpen && event.key === "Escape" && close()}>
      <button
        type="button"
        ref={button}
        className={isSet ? "set" : undefined}
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      >
        {face}
        <Icon name="down" />
      </button>
      {isOpen && (
        <div className="panel" ref={panel}>
          {children(close)}
        </div>
      )}
    </div>
  );
}

export function Face({ label, value }: { label: string; value: string }) {
  return (
    <>
      <span className="muted">{label}</span> <bdi className="value">{value}</bdi>
    </>
  );
}
