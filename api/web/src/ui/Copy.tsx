import { useEffect, useState } from "react";
import { Icon, type IconName } from "./Icon";

export function CopyButton(props: { label: string; text: () => string; icon?: IconName }) {
  const [isCopied, setCopied] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setCopied(false), 1500);
    return () => clearTimeout(timer);
  }, [isCopied]);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(props.text());
      setCopied(true);
    } catch {
      // Browsers keep the clipboard from pages that came by plain HTTP.
      prompt("Copy this:", props.text());
    }
  };
  return (
    <button type="button" onClick={() => void copy()}>
      <Icon name={isCopied ? "check" : (props.icon ?? "copy")} />
      <span aria-live="polite">{isCopied ? "Copied" : props.label}</span>
    </button>
  );
}

export function Command({ text }: { text: string }) {
  return (
    <div className="command">
      <pre tabIndex={0}>{text}</pre>
      <CopyButton label="Copy" text={() => text} />
    </div>
  );
}
