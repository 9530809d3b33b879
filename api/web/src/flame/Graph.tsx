import { useEffect, useLayoutEffect, useMemo, useRef, useState, type KeyboardEvent, type MouseEvent } from "react";
import { percent, points } from "../lib/format";
import { useSize } from "../lib/hooks";
import { CANVAS_FONT, useTheme } from "../lib/theme";
import { shadeOf } from "./colours";
import { frameAt, ROW_HEIGHT, visibleRows, type Frame } from "./layout";
import { paint, type Scene } from "./paint";
import { baseShareOf, changeOf, shareOf, type Call, type Profile, type Weight } from "./profile";

/** How many of its callers show above a frame that is zoomed to. */
const CONTEXT_ROWS = 4;

function Amount({ profile, label, weight }: { profile: Profile; label: string; weight: Weight }) {
  return (
    <p>
      <span className="muted">{label}</span> <b>{percent(shareOf(profile, weight), 2)}</b>{" "}
      {profile.format(weight.value)}{" "}
      {profile.hasBase && (
        <span className="muted">
          was {percent(baseShareOf(profile, weight), 2)}, {points(changeOf(profile, weight), 2)}
        </span>
      )}
    </p>
  );
}

function Tooltip({ profile, frame }: { profile: Profile; frame: Frame }) {
  const { func, isInlined, total, self } = frame.call;
  if (frame.isRest) return <p>Calls too narrow to draw. Click to zoom in on the widest.</p>;
  return (
    <>
      <bdi className="name">{func.name}</bdi>
      <small className="muted">
        {[shadeOf(func).label, isInlined && "inlined", func.binary].filter(Boolean).join(" · ")}
      </small>
      <Amount profile={profile} label="Total" weight={total} />
      {self.value + self.base > 0 && <Amount profile={profile} label="Self" weight={self} />}
    </>
  );
}

function frameAfterKey(rows: Frame[][], from: Frame, key: string): Frame | undefined {
  const row = rows[from.call.depth] ?? [];
  if (key === "ArrowLeft") return row[row.indexOf(from) - 1] ?? from;
  if (key === "ArrowRight") return row[row.indexOf(from) + 1] ?? from;
  if (key === "ArrowUp") return rows[from.call.depth - 1]?.find(({ call }) => call === from.call.parent) ?? from;
  if (key === "ArrowDown") return rows[from.call.depth + 1]?.find(({ call }) => call.parent === from.call) ?? from;
  return undefined;
}

/** Beside a point of the window, on the side that has room. */
function tooltipPlace(x: number, y: number) {
  return {
    ...(x > innerWidth / 2 ? { right: innerWidth - x + 12 } : { left: x + 12 }),
    ...(y > innerHeight - 160 ? { bottom: innerHeight - y + 16 } : { top: y + 16 }),
  };
}

function useFontLoaded(): boolean {
  const [isLoaded, setLoaded] = useState(() => document.fonts.check(CANVAS_FONT));
  useEffect(() => {
    void document.fonts.load(CANVAS_FONT).then(() => setLoaded(true));
  }, []);
  return isLoaded;
}

type Props = Omit<Scene, "rows" | "theme"> & { onZoom: (call: Call | null) => void };

/** The canvas is only as large as its window, and is painted again as that scrolls. */
export function Graph({ profile, zoomed, matches, chosen, onZoom }: Props) {
  const { ref: scroller, width, height } = useSize<HTMLDivElement>();
  const canvas = useRef<HTMLCanvasElement>(null);
  const theme = useTheme();
  const isFontLoaded = useFontLoaded();
  const rows = useMemo(() => visibleRows(profile, zoomed, width), [profile, zoomed, width]);
  const [cursor, setCursor] = useState<{ frame: Frame; x: number; y: number } | null>(null);
  const pointed = cursor && rows[cursor.frame.call.depth]?.includes(cursor.frame) ? cursor : null;

  useLayoutEffect(() => {
    scroller.current?.scrollTo(0, (zoomed.depth - CONTEXT_ROWS) * ROW_HEIGHT);
  }, [scroller, zoomed]);

  useLayoutEffect(() => {
    const [element, surface] = [scroller.current, canvas.current];
    if (!element || !surface || !width) return;
    const draw = () =>
      paint(surface, { profile, rows, zoomed, matches, chosen, theme }, width, height, element.scrollTop);
    draw();
    performance.mark("flame graph painted");
    element.addEventListener("scroll", draw);
    return () => element.removeEventListener("scroll", draw);
  }, [scroller, profile, rows, zoomed, matches, chosen, theme, width, height, isFontLoaded]);

  const frameUnder = (event: MouseEvent) => {
    const box = event.currentTarget.getBoundingClientRect();
    return frameAt(rows, event.clientX - box.left, event.clientY - box.top);
  };
  const moveTo = (frame: Frame, element: HTMLElement) => {
    const y = frame.call.depth * ROW_HEIGHT;
    element.scrollTop = Math.min(y, Math.max(element.scrollTop, y + ROW_HEIGHT - height));
    const box = element.getBoundingClientRect();
    setCursor({
      frame,
      x: box.left + frame.left + Math.min(frame.width / 2, 80),
      y: box.top + y - element.scrollTop + 10,
    });
  };
  const onKeyDown = (event: KeyboardEvent<HTMLElement>) => {
    const from = pointed?.frame ?? rows[zoomed.depth]?.[0];
    if (!from || event.altKey || event.metaKey) return;
    const next = frameAfterKey(rows, from, event.key);
    if (next) moveTo(next, event.currentTarget);
    else if (event.key === "Enter") onZoom(from.call);
    else if (event.key === "Escape") onZoom(null);
    else return;
    event.preventDefault();
  };

  return (
    <div
      className="graph"
      ref={scroller}
      role="application"
      aria-label="Flame graph. Arrow keys move, Enter zooms in, and Escape zooms out."
      tabIndex={0}
      onKeyDown={onKeyDown}
      onBlur={() => setCursor(null)}
      onWheel={() => setCursor(null)}
    >
      <div
        style={{ height: rows.length * ROW_HEIGHT }}
        onPointerLeave={() => setCursor(null)}
        onPointerMove={(event) => {
          const frame = frameUnder(event);
          setCursor(frame ? { frame, x: event.clientX, y: event.clientY } : null);
        }}
        onClick={(event) => {
          const frame = frameUnder(event);
          if (frame) onZoom(frame.call);
        }}
      >
        <canvas ref={canvas} style={{ width, height }} />
        {pointed && (
          <i
            className="cursor"
            style={{
              left: pointed.frame.left,
              top: pointed.frame.call.depth * ROW_HEIGHT,
              width: pointed.frame.width,
              height: ROW_HEIGHT - 1,
            }}
          />
        )}
      </div>
      <div aria-live="polite">
        {pointed && (
          <div className="tooltip" role="tooltip" style={tooltipPlace(pointed.x, pointed.y)}>
            <Tooltip profile={profile} frame={pointed.frame} />
          </div>
        )}
      </div>
    </div>
  );
}
