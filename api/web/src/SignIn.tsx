import { useState } from "react";
import { ApiError, signIn } from "./api/client";
import icon from "./icon.svg";
import { useAction } from "./lib/hooks";
import { useTitle } from "./ui/parts";
import { Failure } from "./ui/states";

/** Stands in for any page, so that a shared link opens after signing in. */
export function SignIn() {
  const [token, setToken] = useState("");
  const { run, isBusy, error } = useAction();
  useTitle("Sign in");
  return (
    <main className="sign-in">
      <form
        className="card fields"
        onSubmit={(event) => {
          event.preventDefault();
          run(() => signIn(token.trim()));
        }}
      >
        <h1 className="brand">
          <img src={icon} alt="" /> Sign in to Anneal
        </h1>
        <label>
          Token
          <input
            type="password"
            autoComplete="current-password"
            required
            autoFocus
            value={token}
            onChange={(event) => setToken(event.target.value)}
          />
        </label>
        {/* The server's own remedy for a refused token is meant for the command line. */}
        <Failure error={error?.status === 401 ? new ApiError(401, error.message) : error} />
        <button className="primary" disabled={isBusy}>
          Sign in
        </button>
        <p className="muted">
          The first token is in <code>admin.token</code> in the server’s data directory. <code>anneal token</code> makes
          more.
        </p>
      </form>
    </main>
  );
}
