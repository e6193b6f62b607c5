import { render, type VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { problemsIn } from "../../protocol/overview.js";
import { ClusterPage } from "./cluster-page.js";
import { GatewayError, logOut, session } from "./gateway.js";
import { link, usePolled, useRoute } from "./hooks.js";
import { KeysPage } from "./keys-page.js";
import { LeasesPage } from "./leases-page.js";
import { Login } from "./login.js";
import { type Glance, monitor, POLL_MS } from "./monitor.js";
import { Failure } from "./parts.js";

const PAGES = { "": "Cluster", keys: "Keys", leases: "Leases" };

function Console(): VNode {
  const { page, parameters } = useRoute();
  // Counts logins and logouts, after which nothing that was shown may stay.
  const [visit, setVisit] = useState(0);
  const { value, error } = usePolled(useMemo(monitor, [visit]), POLL_MS, [visit]);
  const needsLogin = error instanceof GatewayError && error.needsLogin;
  const glance = needsLogin ? undefined : value;
  const leave = (): void => {
    logOut();
    setVisit(visit + 1);
  };
  return (
    <>
      <header class="top">
        <strong class="brand">Raftless</strong>
        {glance && (
          <>
            <span class="badge" title={`Cluster ${glance.overview.cluster_id}`}>
              {glance.overview.cluster}
            </span>
            <nav>
              {Object.entries(PAGES).map(([name, label]) => (
                <a key={name} href={link(name)} aria-current={name === page && "page"}>
                  {label}
                </a>
              ))}
            </nav>
            {session() && (
              <button type="button" onClick={leave}>
                Log out {session()?.user}
              </button>
            )}
          </>
        )}
      </header>
      <main>
        {needsLogin ? <Login onDone={() => setVisit(visit + 1)} /> : <Failure error={error} />}
        {glance &&
          problemsIn(glance.overview).map(({ message, remedy }) => (
            <p key={message} class="problem" role="alert">
              {message}. <span class="quiet">Remedy: {remedy}.</span>
            </p>
          ))}
        {glance && <Page page={page} parameters={parameters} glance={glance} />}
      </main>
    </>
  );
}

function Page({ page, parameters, glance }: { page: string; parameters: URLSearchParams; glance: Glance }): VNode {
  if (page === "keys") return <KeysPage parameters={parameters} />;
  if (page === "leases") return <LeasesPage total={glance.overview.leases} hexId={parameters.get("id") ?? ""} />;
  return <ClusterPage {...glance} />;
}

render(<Console />, document.body.appendChild(document.createElement("div")));
