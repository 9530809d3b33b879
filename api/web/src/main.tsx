import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { sessionKey } from "./api/client";
import { App } from "./App";
import { startLoadingBinary } from "./binary/BinaryPage";
import { startLoadingFlame } from "./flame/FlamePage";
import "./styles/index.css";

/** The pages whose data takes the server a while. */
const EARLY_LOADS = new Map([
  ["/binary", startLoadingBinary],
  ["/flame", startLoadingFlame],
]);
if (sessionKey.get()) EARLY_LOADS.get(location.pathname)?.(new URLSearchParams(location.search));

const root = document.getElementById("root");
if (root)
  createRoot(root).render(
    <StrictMode>
      <App />
    </StrictMode>,
  );
