import type { Logger } from "pino";
import type { Api, Handler, MethodName } from "../api/contract.js";
import { Code, codeNames, RpcError } from "../protocol/errors.js";
import { methods } from "../protocol/generated/messages.js";
import { Convoy } from "./convoy.js";
import { Latecomers } from "./latecomers.js";

const WAITS_BY_DESIGN: ReadonlySet<MethodName> = new Set(["Lock.Lock", "Election.Campaign"]);

export const starting = new RpcError(Code.Unavailable, "raftless: the node is starting");

/** One method: who answers it, and its counters, which are plain numbers until somebody scrapes them. */
export class Route {
  readonly method: (typeof methods)[MethodName];
  readonly service: string;
  readonly shortName: string;
  readonly waitsByDesign: boolean;
  readonly slowMs: number;
  /** What answers a new call, or the reason why nothing does. */
  handler: Handler | RpcError = starting;

  started = 0;
  readonly handledByCode = new Float64Array(codeNames.length);
  receivedMessages = 0;
  receivedBytes = 0;
  sentMessages = 0;
  sentBytes = 0;
  observeSeconds: ((seconds: number) => void) | undefined;

  constructor(
    readonly name: MethodName,
    slowMs: number,
  ) {
    this.method = methods[name];
    [, this.service = "", this.shortName = ""] = this.method.path.split("/");
    this.waitsByDesign = this.method.responseStream || WAITS_BY_DESIGN.has(name);
    this.slowMs = this.waitsByDesign ? Number.POSITIVE_INFINITY : slowMs;
  }
}

/** What the calls of one server share, whichever door they came through. */
export class Routes {
  readonly all: readonly Route[];
  readonly byPath: ReadonlyMap<string, Route>;
  readonly convoy = new Convoy();
  readonly latecomers = new Latecomers();

  constructor(
    readonly logger: Logger,
    /** The largest encoded request that is read at all. */
    readonly maxMessageBytes: number,
    slowMs: number,
  ) {
    this.all = (Object.keys(methods) as MethodName[]).map((name) => new Route(name, slowMs));
    this.byPath = new Map(this.all.map((route) => [route.method.path, route]));
  }

  named(name: MethodName): Route {
    return this.byPath.get(methods[name].path) as Route;
  }

  /** Gives each method its handler. Calls to the others are refused with `otherwise`, or as Unimplemented. */
  assign(handlers: Api["handlers"], otherwise?: RpcError): void {
    for (const route of this.all) {
      route.handler =
        handlers[route.name] ??
        otherwise ??
        new RpcError(Code.Unimplemented, `method ${route.shortName} not implemented`);
    }
  }

  /** The refusal of a gRPC path that is not ours, as grpc-go words it. */
  unknown(path: string): RpcError {
    const slash = path.lastIndexOf("/");
    if (slash < 1) return new RpcError(Code.Unimplemented, `malformed method name: ${JSON.stringify(path)}`);
    const service = path.slice(1, slash);
    const known = this.all.some((route) => route.service === service);
    const text = known ? `unknown method ${path.slice(slash + 1)} for service` : "unknown service";
    return new RpcError(Code.Unimplemented, `${text} ${service}`);
  }
}
