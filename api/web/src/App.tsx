import { useLayoutEffect } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { useCaller } from "./api/caller";
import { sessionKey, signOut } from "./api/client";
import { BinaryPage } from "./binary/BinaryPage";
import { FlamePage } from "./flame/FlamePage";
import { HostPage } from "./hosts/HostPage";
import { HostsPage } from "./hosts/HostsPage";
import { JobPage } from "./hosts/JobPage";
import icon from "./icon.svg";
import { useAction } from "./lib/hooks";
import { setTheme, useTheme } from "./lib/theme";
import { OverviewPage } from "./overview/OverviewPage";
import { SignIn } from "./SignIn";
import { IconButton } from "./ui/Icon";
import { Popover } from "./ui/Popover";
import { Boundary, Failure } from "./ui/states";

/** The first path of a section is its link. api/routes_web.c serves the page at each path. */
const SECTIONS = [
  {
    title: "Overview",
    pages: [
      ["/", OverviewPage],
      ["/binary", BinaryPage],
    ],
  },
  { title: "Flame graph", pages: [["/flame", FlamePage]] },
  {
    title: "Hosts",
    pages: [
      ["/hosts", HostsPage],
      ["/host", HostPage],
      ["/job", JobPage],
    ],
  },
] as const;

function Account() {
  const caller = useCaller();
  const action = useAction();
  return (
    <Popover face={caller?.role ?? "Account"}>
      {() => (
        <>
          <button className="item" onClick={() => action.run(signOut)}>
            Sign out
          </button>
          <a className="item" href="/assets/licences.txt">
            Licences
          </a>
          <small className="muted">
            Owner {caller?.owner} · Anneal {caller?.server_version}
          </small>
          <Failure error={action.error} />
        </>
      )}
    </Popover>
  );
}

function Shell() {
  const [path] = useLocation();
  const other = useTheme() === "dark" ? "light" : "dark";
  useLayoutEffect(() => {
    scrollTo(0, 0);
  }, [path]);
  return (
    <>
      <header className="top">
        <Link href="/" className="brand" aria-label="Anneal">
          <img src={icon} alt="" /> <span>Anneal</span>
        </Link>
        <nav>
          {SECTIONS.map(({ title, pages }) => (
            <Link
              key={title}
              href={pages[0][0]}
              aria-current={pages.some(([own]) => own === path) ? "page" : undefined}
            >
              {title}
            </Link>
          ))}
        </nav>
        <IconButton
          icon={other === "dark" ? "moon" : "sun"}
          label={`Use the ${other} theme`}
          onClick={() => setTheme(other)}
        />
        <Account />
      </header>
      <main>
        <Boundary key={path}>
          <Switch>
            {SECTIONS.flatMap(({ pages }) =>
              pages.map(([own, page]) => <Route key={own} path={own} component={page} />),
            )}
          </Switch>
        </Boundary>
      </main>
    </>
  );
}

export function App() {
  const theme = useTheme();
  const key = sessionKey.useValue();
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme;
  }, [theme]);
  return key ? <Shell key={key} /> : <SignIn />;
}
