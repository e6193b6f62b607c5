import { performance } from "node:perf_hooks";
import type { Readable, Writable } from "node:stream";
import type { Call, Handler, Inbound, Outbound, Pieces } from "../api/contract.js";
import { Code, codeNames, errors, RpcError } from "../protocol/errors.js";
import type { Latecomer } from "./latecomers.js";
import type { Route, Routes } from "./routes.js";

/** A stream's handler is asked to hold its messages once this much is waiting for the client. */
const MAX_QUEUED_BYTES = 128 * 1024;
/** How long a method that takes one request waits for all of it. */
const REQUEST_ARRIVAL_MS = 60_000;
const MAX_TIMER_MS = 2 ** 31 - 1;

const internal = new RpcError(Code.Internal, "raftless: internal error; the node's log has the cause");
const noRequest = new RpcError(
  Code.Internal,
  "cardinality violation: received no request message from non-client-streaming RPC",
);
const extraRequest = new RpcError(
  Code.Internal,
  "cardinality violation: received multiple request messages for non-client-streaming RPC",
);
const requestStalled = new RpcError(Code.DeadlineExceeded, "raftless: the request did not arrive in time");

/** Cuts a request body into encoded messages. It refuses bad input by throwing an `RpcError`. */
export interface MessageReader {
  /** Takes more of the body. Only called once `next` has run dry. */
  push(chunk: Buffer): void;
  next(): Buffer | undefined;
  /** The body is over and `next` has run dry. Returns the message, if any, that its end implies. */
  end(): Buffer | undefined;
}

/**
 * The life of one call, whichever door it came through: reading requests, back-pressure, deadline, cancellation
 * and accounting. A door adds only its wire format.
 */
export abstract class Exchange implements Call, Outbound, Latecomer {
  slot = -1;
  readonly startedMs = performance.now();
  protected readonly route: Route;
  readonly #routes: Routes;
  readonly #source: Readable;
  readonly #sink: Writable;
  readonly #reader: MessageReader;
  readonly #handler: Handler | RpcError;
  #finished = false;
  #requestEnded = false;
  #request: Buffer | undefined;
  #abort: AbortController | undefined;
  #abortReason: RpcError | undefined;
  #timer: NodeJS.Timeout | undefined;

  #inbound: Inbound | undefined;
  #handlerIsBusy = false;
  #clientIsSlow = false;
  #halfCloseDelivered = false;

  constructor(routes: Routes, route: Route, source: Readable, sink: Writable, reader: MessageReader) {
    this.route = route;
    this.#routes = routes;
    this.#source = source;
    this.#sink = sink;
    this.#reader = reader;
    this.#handler = route.handler;
  }

  abstract metadata(name: string): string | undefined;
  abstract get commonName(): string | undefined;
  protected abstract get remote(): string | undefined;
  /** The time that the client allows, from the start of the call. */
  protected abstract get timeoutMs(): number;
  /** True once the client can no longer be written to. */
  protected abstract get gone(): boolean;
  /** Writes the only reply, and success. */
  protected abstract writeReply(message: Pieces, bytes: number): void;
  protected abstract writeMessage(message: Pieces, bytes: number): void;
  protected abstract writeStatus(error: RpcError | undefined): void;

  start(): void {
    this.route.started++;
    const handler = this.#handler;
    if (handler instanceof RpcError) {
      this.end(handler);
      return;
    }
    this.#routes.latecomers.add(this);
    this.#sink.on("close", () => this.#interrupt(errors.canceled));
    if (this.route.method.requestStream) this.#readMany(handler);
    else this.#readOne(handler);
  }

  get signal(): AbortSignal {
    this.#abort ??= new AbortController();
    if (this.#abortReason) this.#abort.abort(this.#abortReason);
    return this.#abort.signal;
  }

  send(message: Pieces): boolean {
    if (this.#finished || this.gone) return false;
    this.#guard(this.#write, message);
    if (this.#sink.writableLength >= MAX_QUEUED_BYTES) this.#clientIsSlow = true;
    return !this.#clientIsSlow;
  }

  end(error?: RpcError): void {
    if (this.#finish(error?.code ?? Code.OK)) this.writeStatus(error);
  }

  late(): void {
    const leftMs = this.startedMs + this.timeoutMs - performance.now();
    if (!this.#requestEnded && !this.route.method.requestStream && leftMs > REQUEST_ARRIVAL_MS) {
      const check = (): void => (this.#requestEnded ? this.late() : this.#interrupt(requestStalled));
      this.#timer = setTimeout(check, REQUEST_ARRIVAL_MS);
    } else if (leftMs <= MAX_TIMER_MS) {
      this.#timer = setTimeout(() => this.#interrupt(errors.deadlineExceeded), Math.max(1, Math.ceil(leftMs)));
    }
  }

  /** Takes a step along with the other calls that have come as far. */
  protected together<T>(step: (argument: T) => void, argument: T): void {
    this.#routes.convoy.add(() => this.#guard(step, argument));
  }

  /** Nothing runs until the client has ended its request, so one with a malformed tail changes nothing. */
  #readOne(handler: Handler): void {
    this.#source.on("data", (chunk: Buffer) => this.together(this.#parse, chunk));
    this.#source.on("end", () => {
      this.#requestEnded = true;
      this.#routes.convoy.add(() => this.together(this.#serve, handler));
    });
  }

  #parse(chunk: Buffer): void {
    if (this.#finished) return;
    this.#reader.push(chunk);
    for (let message = this.#reader.next(); message; message = this.#reader.next()) {
      if (this.#request) throw extraRequest;
      this.#request = message;
    }
  }

  #serve(handler: Handler): void {
    if (this.#finished || this.gone) return;
    const request = this.#reader.end() ?? this.#request;
    if (!request) throw noRequest;
    if (handler.kind === "stream") {
      this.#open(handler);
      this.#deliver(request);
      this.#pump();
      return;
    }
    const result = handler.handle(this.#countReceived(request), this);
    if (result instanceof Promise) {
      result.then(
        (message) => this.#guard(this.#answer, message),
        (error) => this.#fail(error),
      );
    } else {
      this.together(this.#answer, result);
    }
  }

  #answer(message: Pieces): void {
    if (this.#finish(Code.OK)) this.writeReply(message, this.#countSent(message));
  }

  #write(message: Pieces): void {
    this.writeMessage(message, this.#countSent(message));
  }

  #readMany(handler: Handler): void {
    this.#guard(this.#open, handler);
    this.#source.on("data", (chunk: Buffer) => {
      if (this.#finished) return;
      this.#reader.push(chunk);
      this.#guard(this.#pump, undefined);
    });
    this.#source.on("end", () => {
      this.#requestEnded = true;
      this.#guard(this.#pump, undefined);
    });
  }

  #open(handler: Handler): void {
    if (handler.kind !== "stream") throw new Error(`${this.route.name} needs a stream handler`);
    this.#sink.on("drain", () => this.#guard(this.#drained, undefined));
    this.#inbound = handler.open(this, this);
    if (this.#finished) this.#release();
  }

  /** Delivers what has arrived, for as long as both the handler and the client keep up. */
  #pump(): void {
    while (!this.#finished && !this.#halfCloseDelivered) {
      if (this.#handlerIsBusy || this.#clientIsSlow) {
        this.#source.pause();
        return;
      }
      const many = this.route.method.requestStream;
      const message = many ? (this.#reader.next() ?? (this.#requestEnded ? this.#reader.end() : undefined)) : undefined;
      if (message) {
        this.#deliver(message);
      } else if (this.#requestEnded) {
        this.#halfCloseDelivered = true;
        this.#inbound?.halfClosed();
      } else {
        this.#source.resume();
        return;
      }
    }
  }

  #deliver(message: Buffer): void {
    if (this.#finished) return;
    const pending = this.#inbound?.message(this.#countReceived(message));
    if (!pending) return;
    this.#handlerIsBusy = true;
    pending.then(
      () => {
        this.#handlerIsBusy = false;
        this.#guard(this.#pump, undefined);
      },
      (error) => this.#fail(error),
    );
  }

  #drained(): void {
    if (this.#finished || !this.#clientIsSlow) return;
    this.#clientIsSlow = false;
    // Requests go first, or a handler that always has more to send would never hear a cancellation.
    this.#pump();
    if (!this.#finished && !this.#clientIsSlow) this.#inbound?.drained();
  }

  /** Runs a step from an event, where an exception would stop the process. */
  #guard<T>(step: (argument: T) => void, argument: T): void {
    try {
      step.call(this, argument);
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown): void {
    if (error instanceof RpcError) {
      this.end(error);
    } else if (!(this.#abortReason && error instanceof Error && error.name === "AbortError")) {
      this.#routes.logger.error({ err: error, method: this.route.method.path }, "a request failed unexpectedly");
      // A reply that failed halfway leaves no way to send a status.
      if (this.#finished && !this.#sink.writableEnded) this.#sink.destroy();
      this.end(internal);
    }
  }

  #interrupt(reason: RpcError): void {
    if (this.#finished) return;
    this.#abortReason = reason;
    this.end(reason);
    this.#abort?.abort(reason);
  }

  /** Closes the books, once. True if the client is still there to be told. */
  #finish(outcome: Code): boolean {
    if (this.#finished) return false;
    this.#finished = true;
    const { route, gone } = this;
    const code = gone ? Code.Canceled : outcome;
    this.#routes.latecomers.remove(this);
    if (this.#timer) clearTimeout(this.#timer);
    if (this.#inbound) this.#release();

    (route.handledByCode[code] as number)++;
    const tookMs = performance.now() - this.startedMs;
    route.observeSeconds?.(tookMs / 1000);
    if (tookMs > route.slowMs) {
      const facts = { method: route.method.path, tookMs: Math.round(tookMs), code: codeNames[code] };
      const requestBytes = this.#request?.length;
      this.#routes.logger.warn({ ...facts, requestBytes, remote: this.remote }, "slow request");
    }
    return !gone;
  }

  /** Tells a stream's handler that it is over, but never from inside one of the handler's own calls. */
  #release(): void {
    queueMicrotask(() => this.#guard(() => this.#inbound?.closed(), undefined));
  }

  #countReceived(message: Buffer): Buffer {
    this.route.receivedMessages++;
    this.route.receivedBytes += message.length;
    return message;
  }

  #countSent(message: Pieces): number {
    let bytes = 0;
    for (const piece of message) bytes += piece.length;
    this.route.sentMessages++;
    this.route.sentBytes += bytes;
    return bytes;
  }
}
