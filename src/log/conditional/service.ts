// What the adapters of cloud services share. No message here quotes a URL's value: it may be a secret.
import type { Backend } from "../backends.js";
import { transportFinding, warning } from "../catalog.js";
import { BackendRefusal, type OpenOptions } from "../contract.js";
import { isLoopback } from "../loopback.js";
import { conditionalCatalog, type SearchableStore } from "./catalog.js";
import { openConditionalLog } from "./open.js";

const MIN_HEARTBEAT_SECONDS = 1;
const MAX_HEARTBEAT_SECONDS = 600;
/** A reading this far behind the clock is no slow answer: the service's clock has stepped back. */
const STEP_BACK_MS = 10_000;

/** Finding credentials, and making a table, take longer than a request. */
export const SETUP_TIMEOUT_MS = 60_000;

export interface ServiceUrl {
  readonly host: string;
  readonly password: string;
  readonly path: readonly string[];
  readonly parameters: URLSearchParams;
  readonly heartbeatMs: number | undefined;
  readonly tlsDisabled: boolean;
}

/** `form` shows what the URL should look like. `known` are its parameters besides `heartbeat` and `tls`. */
export function parseServiceUrl(text: string, form: string, known: readonly string[]): ServiceUrl {
  const url = splitUrl(text.trim());
  if (!url?.host) throw malformedUrl(form);
  const names = [...known, "heartbeat", "tls"];
  if ([...url.parameters.keys()].some((name) => !names.includes(name))) {
    throw new BackendRefusal(`the backend URL has a parameter other than ${names.join(", ")}`);
  }
  const tls = url.parameters.get("tls");
  if (tls !== null && tls !== "disable") throw new BackendRefusal("the backend's tls must be disable, or be left out");
  const heartbeat = url.parameters.get("heartbeat");
  const seconds = Number(heartbeat);
  if (heartbeat !== null && !(seconds >= MIN_HEARTBEAT_SECONDS && seconds <= MAX_HEARTBEAT_SECONDS)) {
    throw new BackendRefusal(
      `the backend's heartbeat must be a number of seconds from ${MIN_HEARTBEAT_SECONDS} to ${MAX_HEARTBEAT_SECONDS}`,
    );
  }
  return {
    ...url,
    heartbeatMs: heartbeat === null ? undefined : Math.round(seconds * 1000),
    tlsDisabled: tls !== null,
  };
}

export function malformedUrl(form: string): BackendRefusal {
  return new BackendRefusal(`the backend URL must look like ${form}; percent-encode any of / @ % & # in its parts`);
}

function splitUrl(text: string): Pick<ServiceUrl, "host" | "password" | "path" | "parameters"> | undefined {
  try {
    const { host, username, password, pathname, searchParams, hash } = new URL(text);
    const path = pathname.split("/").filter(Boolean).map(decodeURIComponent);
    if (username || hash) return undefined;
    return { host, password: decodeURIComponent(password), path, parameters: searchParams };
  } catch {
    return undefined;
  }
}

export function requireTls({ protocol, hostname }: { protocol: string; hostname: string }, url: ServiceUrl): void {
  if (protocol === "https:" || url.tlsDisabled || isLoopback(hostname)) return;
  throw new BackendRefusal("the backend's endpoint is remote and has no TLS; use https, or add tls=disable to the URL");
}

/** Connects to a service, and refuses one that cannot hold a log. */
type Connect = (url: ServiceUrl, options: Omit<OpenOptions, "cluster">) => Promise<SearchableStore>;

/** The backend for a service, whose URLs look like `form` and may have `parameters` of their own. */
export function serviceBackend(form: string, parameters: readonly string[], connect: Connect): Required<Backend> {
  return {
    async open(currentUrl, options) {
      const url = parseServiceUrl(currentUrl(), form, parameters);
      return openConditionalLog(await connect(url, options), { ...options, heartbeatMs: url.heartbeatMs });
    },
    async catalog(currentUrl) {
      const url = parseServiceUrl(currentUrl(), form, parameters);
      const findings = [transportFinding(protectionOf(url), "use https, and take tls=disable out of the URL")];
      const warn = (message: string): void =>
        void findings.push(warning("service", message, "grant the right, or check by hand"));
      return conditionalCatalog(await connect(url, { create: false, warn }), findings);
    },
  };
}

function protectionOf({ host, parameters, tlsDisabled }: ServiceUrl): "local" | "verified" | "unverified" {
  const endpoint = parameters.get("endpoint") ?? `//${host}`;
  if (URL.canParse(endpoint, "http://_") && isLoopback(new URL(endpoint, "http://_").hostname)) return "local";
  return tlsDisabled && !endpoint.startsWith("https:") ? "unverified" : "verified";
}

/** A service's clock, from the `Date` headers of its answers. They are rounded down, so the highest is the best. */
export class ServiceClock {
  #offsetMs: number | undefined;

  observe(dateHeader: string | undefined): void {
    const offsetMs = Date.parse(dateHeader ?? "") - performance.now();
    if (Number.isNaN(offsetMs)) return;
    const best = this.#offsetMs ?? offsetMs;
    this.#offsetMs = offsetMs < best - STEP_BACK_MS ? offsetMs : Math.max(best, offsetMs);
  }

  readonly nowMs = (): number => (this.#offsetMs === undefined ? Date.now() : this.#offsetMs + performance.now());
}
