import { useSyncExternalStore } from "react";

/** A string in local storage, which every tab follows. */
export function storedValue(name: string) {
  const get = () => localStorage.getItem(name);
  const subscribe = (notify: () => void) => {
    addEventListener("storage", notify);
    return () => removeEventListener("storage", notify);
  };
  return {
    get,
    useValue: () => useSyncExternalStore(subscribe, get),
    set(value: string | null) {
      if (value === null) localStorage.removeItem(name);
      else localStorage.setItem(name, value);
      dispatchEvent(new Event("storage"));
    },
  };
}
