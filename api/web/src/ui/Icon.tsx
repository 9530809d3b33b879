const PATHS = {
  back: "M10 3 5 8l5 5",
  check: "m3 8.5 3.2 3.2L13 4.5",
  close: "m4 4 8 8m0-8-8 8",
  compare: "M2 5h11m-3-3 3 3-3 3M14 11H3m3-3-3 3 3 3",
  copy: "M6 6h8v8H6zM10 6V2H2v8h4",
  down: "m4 6 4 4 4-4",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M2.5 13.5h11",
  flame: "M2 3.5h12M2 8h7m2.5 0H14M2 12.5h4",
  link: "M6 10l4-4M7 4.2l1-1a3.3 3.3 0 0 1 4.8 4.8l-1 1M9 11.8l-1 1A3.3 3.3 0 0 1 3.2 8l1-1",
  moon: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7",
  panel: "M2 3h12v10H2zM10 3v10",
  play: "M4.5 3v10l8-5z",
  refresh: "M13.5 8a5.5 5.5 0 1 1-1.7-4M12.5 1.5v3h-3",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9m3.3 7.8L14 14",
  sun: "M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5M8 1.5v1m0 11v1M1.5 8h1m11 0h1M3.4 3.4l.7.7m7.8 7.8.7.7m0-9.2-.7.7m-7.8 7.8-.7.7",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg className="icon" viewBox="0 0 16 16" aria-hidden>
      <path d={PATHS[name]} />
    </svg>
  );
}

export function IconButton(props: { icon: IconName; label: string; onClick: () => void; pressed?: boolean }) {
  const { icon, label, onClick, pressed } = props;
  return (
    <button
      type="button"
      className="quiet square"
      title={label}
      aria-label={label}
      aria-pressed={pressed}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}
