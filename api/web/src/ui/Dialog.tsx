import { useEffect, useId, useRef, type ReactNode } from "react";
import { useAction } from "../lib/hooks";
import { Failure } from "./states";

interface Props {
  title: string;
  /** The words on the button that does it. */
  verb: string;
  onSubmit: (form: FormData) => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** A form over the page. It stays open, with the error, if the server refuses. */
export function Dialog({ title, verb, onSubmit, onClose, children }: Props) {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const action = useAction();
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <form
        className="fields"
        onSubmit={(event) => {
          event.preventDefault();
          const form = new FormData(event.currentTarget);
          action.run(() => onSubmit(form).then(() => dialog.current?.close()));
        }}
      >
        <h2 id={id}>{title}</h2>
        {children}
        <Failure error={action.error} />
        <div className="row end">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button className="primary" disabled={action.isBusy}>
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}
