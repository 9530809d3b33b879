import { useEffect, useId, useState, type KeyboardEvent } from "react";
import { count } from "../lib/format";
import { Face, Popover } from "./Popover";

export interface Option {
  /** Null is the choice of nothing, such as "All". */
  value: string | null;
  text: string;
  note?: string;
}

interface Props {
  label: string;
  value: string | null;
  options: Option[];
  /** Whether what is typed may be chosen, though it is no option. */
  isOpenEnded?: boolean;
  onChange: (value: string | null) => void;
}

const MOST_SHOWN = 100;

export const optionsOf = (nothing: string, values: string[] = []): Option[] => [
  { value: null, text: nothing },
  ...values.map((value) => ({ value, text: value || "(none)" })),
];

function Choices({ label, value, options, isOpenEnded, onChange }: Props) {
  const id = useId();
  const [typed, setTyped] = useState("");
  const [cursor, setCursor] = useState(0);
  const wanted = typed.trim();
  const matches = options.filter((option) =>
    `${option.text} ${option.note ?? ""}`.toLowerCase().includes(wanted.toLowerCase()),
  );
  const shown = matches.slice(0, MOST_SHOWN);
  const rest = matches.length - shown.length;
  if (isOpenEnded && wanted && !shown.some((option) => option.value === wanted))
    shown.push({ value: wanted, text: wanted, note: "as typed" });

  useEffect(() => {
    document.getElementById(`${id}-${cursor}`)?.scrollIntoView({ block: "nearest" });
  }, [id, cursor]);

  const onKeyDown = (event: KeyboardEvent) => {
    const chosen = shown[cursor];
    if (event.key === "ArrowDown") setCursor(Math.min(cursor + 1, shown.length - 1));
    else if (event.key === "ArrowUp") setCursor(Math.max(cursor - 1, 0));
    else if (event.key === "Enter" && chosen) onChange(chosen.value);
    else return;
    event.preventDefault();
  };
  return (
    <>
      <input
        role="combobox"
        aria-label={label}
        aria-expanded
        aria-controls={id}
        aria-activedescendant={`${id}-${cursor}`}
        placeholder="Type to filter"
        spellCheck={false}
        value={typed}
        onKeyDown={onKeyDown}
        onChange={(event) => {
          setTyped(event.target.value);
          setCursor(0);
        }}
      />
      <ul id={id} role="listbox" aria-label={label} tabIndex={-1}>
        {shown.map((option, index) => (
          <li
            key={index}
            id={`${id}-${index}`}
            role="option"
            aria-selected={index === cursor}
            className={option.value === value ? "chosen" : undefined}
            onPointerMove={() => setCursor(index)}
            onClick={() => onChange(option.value)}
          >
            <bdi>{option.text}</bdi> <span className="muted">{option.note}</span>
          </li>
        ))}
      </ul>
      {rest > 0 && <small className="muted">Type to find the other {count(rest)}.</small>}
      {!shown.length && <small className="muted">Nothing matches.</small>}
    </>
  );
}

/** Chooses one of any number of options. */
export function Picker(props: Props) {
  const text = props.options.find((option) => option.value === props.value)?.text ?? props.value ?? "";
  return (
    <Popover face={<Face label={props.label} value={text} />} isSet={props.value !== null}>
      {(close) => (
        <Choices
          {...props}
          onChange={(value) => {
            close();
            props.onChange(value);
          }}
        />
      )}
    </Popover>
  );
}
