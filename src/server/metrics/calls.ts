import { Counter, Histogram, type Registry } from "prom-client";
import { Code, codeNames } from "../../protocol/errors.js";
import type { Route } from "../routes.js";
import { LATENCY_BUCKETS } from "./node.js";

const METHOD_LABELS = ["grpc_type", "grpc_service", "grpc_method"];

/** Registers the metrics of calls, through either door, and returns what brings them up to date. */
export function registerCallMetrics(registry: Registry, routes: readonly Route[], extensive: boolean): () => void {
  const registers = [registry];
  const counters: Counter[] = [];
  const counter = (name: string, help: string, labelNames: string[] = []): Counter => {
    const made = new Counter({ name, help, labelNames, registers });
    counters.push(made);
    return made;
  };
  const started = counter("grpc_server_started_total", "Calls started.", METHOD_LABELS);
  const handled = counter("grpc_server_handled_total", "Calls ended, by status.", [...METHOD_LABELS, "grpc_code"]);
  const received = counter("grpc_server_msg_received_total", "Messages received.", METHOD_LABELS);
  const sent = counter("grpc_server_msg_sent_total", "Messages sent.", METHOD_LABELS);
  const receivedBytes = counter("etcd_network_client_grpc_received_bytes_total", "Bytes of messages received.");
  const sentBytes = counter("etcd_network_client_grpc_sent_bytes_total", "Bytes of messages sent.");

  const requests = new Histogram({
    name: "raftless_request_duration_seconds",
    help: "Duration of unary calls, apart from those that wait for a lock or an election.",
    buckets: LATENCY_BUCKETS,
    registers,
  });
  const byMethod =
    extensive &&
    new Histogram({
      name: "grpc_server_handling_seconds",
      help: "Duration of calls.",
      labelNames: METHOD_LABELS,
      registers,
    });
  for (const route of routes) {
    const ofMethod = byMethod ? byMethod.labels(labelsOf(route)) : undefined;
    route.observeSeconds = (seconds) => {
      if (!route.waitsByDesign) requests.observe(seconds);
      ofMethod?.observe(seconds);
    };
  }

  return () => {
    for (const each of counters) each.reset();
    for (const route of routes) {
      const labels = labelsOf(route);
      started.inc(labels, route.started);
      received.inc(labels, route.receivedMessages);
      sent.inc(labels, route.sentMessages);
      receivedBytes.inc(route.receivedBytes);
      sentBytes.inc(route.sentBytes);
      route.handledByCode.forEach((count, code) => {
        if (count > 0 || code === Code.OK) handled.inc({ ...labels, grpc_code: codeNames[code] }, count);
      });
    }
  };
}

function labelsOf({ method, service, shortName }: Route): Record<string, string> {
  const type = method.requestStream ? "bidi_stream" : method.responseStream ? "server_stream" : "unary";
  return { grpc_type: type, grpc_service: service, grpc_method: shortName };
}
