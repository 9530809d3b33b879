import { useLayoutEffect, useRef, useState } from "react";
import { ApiError } from "../api/client";

/** An element's inner size, which is 0 until it is laid out. */
export function useSize<Element extends HTMLElement>() {
  const ref = useRef<Element>(null);
  const [width, setWidth] = useState(0);
  const [height, setHeight] = useState(0);
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const measure = () => {
      setWidth(element.clientWidth);
      setHeight(element.clientHeight);
    };
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);
  return { ref, width, height };
}

/** The state of something that the user asked for, such as a pin. */
export function useAction() {
  const [isBusy, setBusy] = useState(false);
  const [error, setError] = useState<ApiError>();
  const run = (action: () => Promise<unknown>) => {
    setBusy(true);
    setError(undefined);
    action()
      .catch((cause: unknown) => setError(cause instanceof ApiError ? cause : new ApiError(0, String(cause))))
      .finally(() => setBusy(false));
  };
  return { run, isBusy, error };
}
