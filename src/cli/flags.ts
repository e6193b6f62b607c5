import { honoured, ignored, own, refused } from "./flag.js";
import {
  backendUrl,
  boolean,
  duration,
  durationOrDefault,
  goDurationMs,
  integer,
  list,
  oneOf,
  requiredText,
  text,
  urls,
  valueType,
} from "./values.js";

const guardsSafety = true;
const file = text("FILE");
const MAX_INT32 = 2 ** 31 - 1;
const tlsVersion = valueType("TLS1.2|TLS1.3", (value) => (value ? oneOf("TLS1.2", "TLS1.3").parse(value) : undefined));

const RAFT = "there is no Raft";
const PEERS = "nodes never talk to each other";
const DISCOVERY = "nodes find their cluster in the backend";
const STORAGE = "there is no bbolt file or write-ahead log of etcd's to tune";
const CHECKS = "nodes always compare digests of their data";
const TRACING = "there is no Go profiler or tracing";
const V2 = "the v2 API and its proxy are not served";

/** Every flag of Raftless and of etcd 3.4 to 3.7. docs/configuration.md is tested against this table. */
export const FLAGS = {
  backend: own(backendUrl, "The database that holds the cluster. Without one, SQLite in the data directory", {
    guardsSafety,
  }),
  "backend-file": own(requiredText("FILE"), "A file that holds the backend's URL, read again at each reconnect", {
    guardsSafety,
  }),
  "backend-plugin": own(list("MODULE,..."), "Modules that each add a scheme for the backend's URL"),
  cluster: own(requiredText("NAME"), "Which of the backend's clusters to use", { default: "default", guardsSafety }),
  zone: own(text("NAME"), "The failure zone that this node reports"),
  dns: own(text("URL"), "Publish the members in `route53://ZONE` or `rfc2136://SERVER/ZONE`"),
  "dns-key-file": own(file, "The TSIG key for `rfc2136://`, read again at each request"),
  console: own(boolean, "Serve the web console at /console. It needs the JSON gateway", { default: "true" }),
  "lease-clock": own(oneOf("service", "wall"), "The clock of new leases. `service` stands still in an outage", {
    default: "service",
  }),
  "backup-retention": own(
    valueType("DURATION", (value) => Math.ceil(goDurationMs(value))),
    "How far back `restore` can go, for the whole cluster on a shared backend. A cluster starts with 1h",
  ),
  "max-response-bytes": own(integer(1, MAX_INT32), "A larger reply is refused", { default: "1073741824" }),
  "checkpoint-entries": own(integer(1), "The most entries between checkpoints of a shared log", { default: "100000" }),

  "config-file": honoured(file, "A YAML file that takes the place of etcd's other flags and variables"),
  name: honoured(text("NAME"), "This member's name. Without one, `default`, or a unique name on a shared backend"),
  "data-dir": honoured(text("DIR"), "Where this node keeps data. Without one, NAME.etcd, or none on a shared backend"),
  "listen-client-urls": honoured(urls, "Where to serve clients", { default: "http://localhost:2379" }),
  "listen-client-http-urls": honoured(urls, "Serve HTTP here, and only gRPC on the client URLs"),
  "listen-metrics-urls": honoured(urls, "Also serve metrics and health here"),
  "advertise-client-urls": honoured(urls, "This member's URLs in the member list. Without any, those it listens on"),
  "initial-advertise-peer-urls": honoured(urls, "Shown in the member list. Nothing listens there"),
  "initial-cluster": honoured(list("NAME=URL,..."), "Only checked: several members need a shared backend", {
    guardsSafety,
  }),
  "initial-cluster-state": honoured(oneOf("new", "existing"), "`existing` refuses to create the cluster", {
    default: "new",
    guardsSafety,
  }),
  "initial-cluster-token": honoured(text("TOKEN"), "Refuse a cluster that was created with another token", {
    guardsSafety,
  }),
  "election-timeout": honoured(
    integer(1, 50_000),
    "Milliseconds. A request may take 5s plus twice this, and the shortest lease is 1.5 times this",
    { default: "1000" },
  ),
  "quota-backend-bytes": honoured(
    integer(Number.MIN_SAFE_INTEGER),
    "Raise NOSPACE past this size, for the whole cluster. 0 or less is no quota, which is how a cluster starts",
  ),
  "auto-compaction-mode": honoured(oneOf("periodic", "revision"), "What the retention counts", { default: "periodic" }),
  "auto-compaction-retention": honoured(
    text("AMOUNT"),
    "History to keep, for the whole cluster: hours, a duration or revisions. 0 keeps all, which is how a cluster starts",
  ),
  "max-txn-ops": honoured(integer(1), "The most operations in a transaction", { default: "128" }),
  "max-request-bytes": honoured(integer(1, MAX_INT32), "A larger write is refused", { default: "1572864" }),
  "max-concurrent-streams": honoured(integer(1, 2 ** 32 - 1), "Per connection", { default: "4294967295" }),
  "grpc-keepalive-interval": honoured(duration, "How often to ping a client. 0 is never", { default: "2h" }),
  "grpc-keepalive-timeout": honoured(duration, "How long to wait for its answer. 0 turns pings off", {
    default: "20s",
  }),
  "watch-progress-notify-interval": honoured(
    durationOrDefault,
    "How often an idle watch that asks is told the revision",
    {
      default: "5s",
    },
  ),
  "enable-grpc-gateway": honoured(boolean, "Serve the JSON gateway", { default: "true", guardsSafety }),
  cors: honoured(list("ORIGINS"), "Origins whose web pages may use the gateway. `*` is any"),
  "host-whitelist": honoured(list("HOSTS"), "Host names accepted on plain HTTP. `*` is any", { guardsSafety }),

  "cert-file": honoured(file, "The certificate of https and unixs URLs", { guardsSafety }),
  "key-file": honoured(file, "Its private key", { guardsSafety }),
  "trusted-ca-file": honoured(file, "Require client certificates signed by these authorities", { guardsSafety }),
  "client-cert-auth": honoured(boolean, "Take a client certificate's Common Name as its user", { guardsSafety }),
  "client-crl-file": honoured(file, "Refuse the client certificates that this list revokes", { guardsSafety }),
  "client-cert-allowed-hostname": honoured(list("HOSTS"), "Require one of these names in a client certificate", {
    guardsSafety,
  }),
  "cipher-suites": honoured(list("NAMES"), "The TLS cipher suites to allow, by their IANA names", { guardsSafety }),
  "tls-min-version": honoured(tlsVersion, "The oldest TLS to allow", { default: "TLS1.2", guardsSafety }),
  "tls-max-version": honoured(tlsVersion, "The newest TLS to allow", { default: "TLS1.3", guardsSafety }),
  "auth-token": honoured(list("KIND"), "`simple`, or `jwt,sign-method=M,priv-key=FILE,pub-key=FILE,ttl=DURATION`", {
    default: "simple",
    guardsSafety,
  }),
  "auth-token-ttl": honoured(integer(1, MAX_INT32), "Seconds that an unused simple token lasts", {
    default: "300",
    guardsSafety,
  }),
  "bcrypt-cost": honoured(integer(4, 31), "The cost of hashing a password", { default: "10", guardsSafety }),

  metrics: honoured(oneOf("basic", "extensive"), "`extensive` adds histograms of gRPC calls", { default: "basic" }),
  "warning-unary-request-duration": honoured(durationOrDefault, "Log a request that takes longer", {
    default: "300ms",
  }),
  "log-level": honoured(oneOf("debug", "info", "warn", "error", "panic", "fatal"), "The least that is logged", {
    default: "info",
  }),
  debug: honoured(boolean, "The same as --log-level debug"),
  "log-format": honoured(oneOf("json", "console"), "Without one, `console` on a terminal and `json` elsewhere"),
  "log-outputs": honoured(list("TARGETS"), "`stderr`, `stdout` or files to append to", { default: "stderr" }),
  "log-output": honoured(list("TARGETS"), "The older name of --log-outputs"),

  ...ignored(RAFT, [
    "heartbeat-interval",
    "snapshot-count",
    "snapshot-catchup-entries",
    "snapshot-catch-up-entries",
    "max-learners",
    "raft-read-timeout",
    "raft-write-timeout",
    "downgrade-check-time",
  ]),
  ...ignored(
    RAFT,
    ["initial-election-tick-advance", "pre-vote", "strict-reconfig-check", "next-cluster-version-compatible"],
    boolean,
  ),
  ...ignored(PEERS, [
    "listen-peer-urls",
    "peer-cert-file",
    "peer-key-file",
    "peer-client-cert-file",
    "peer-client-key-file",
    "peer-trusted-ca-file",
    "peer-crl-file",
    "peer-cert-allowed-cn",
    "peer-cert-allowed-hostname",
    "client-cert-file",
    "client-key-file",
    "self-signed-cert-validity",
  ]),
  ...ignored(PEERS, ["peer-client-cert-auth", "peer-auto-tls", "peer-skip-client-san-verification"], boolean),
  ...ignored(DISCOVERY, [
    "discovery",
    "discovery-srv",
    "discovery-srv-name",
    "discovery-endpoints",
    "discovery-token",
    "discovery-fallback",
    "discovery-proxy",
    "discovery-dial-timeout",
    "discovery-request-timeout",
    "discovery-keepalive-time",
    "discovery-keepalive-timeout",
    "discovery-cert",
    "discovery-key",
    "discovery-cacert",
    "discovery-user",
    "discovery-password",
  ]),
  ...ignored(DISCOVERY, ["discovery-insecure-transport", "discovery-insecure-skip-tls-verify"], boolean),
  ...ignored(STORAGE, [
    "wal-dir",
    "max-wals",
    "max-snapshots",
    "backend-batch-interval",
    "backend-batch-limit",
    "backend-bbolt-freelist-type",
    "bootstrap-defrag-threshold-megabytes",
    "compaction-batch-limit",
    "compaction-sleep-interval",
    "warning-apply-duration",
  ]),
  ...ignored(
    STORAGE,
    ["memory-mlock", "experimental-txn-mode-write-with-shared-buffer", "experimental-stop-grpc-service-on-defrag"],
    boolean,
  ),
  ...ignored(CHECKS, ["corrupt-check-time", "compact-hash-check-time"]),
  ...ignored(CHECKS, ["experimental-initial-corrupt-check", "experimental-compact-hash-check-enabled"], boolean),
  ...ignored(
    "a lease's deadline is always stored",
    ["experimental-enable-lease-checkpoint", "experimental-enable-lease-checkpoint-persist"],
    boolean,
  ),
  ...ignored("etcd's gates tune Raft and bbolt, or turn on digests and stored deadlines, which are always on", [
    "feature-gates",
  ]),
  ...ignored("a client may ping as often as it likes", ["grpc-keepalive-min-time"]),
  ...ignored(
    "SO_REUSEADDR is always set, and SO_REUSEPORT never",
    ["socket-reuse-address", "socket-reuse-port"],
    boolean,
  ),
  ...ignored(TRACING, [
    "distributed-tracing-address",
    "distributed-tracing-service-name",
    "distributed-tracing-instance-id",
    "distributed-tracing-sampling-rate",
  ]),
  ...ignored(TRACING, ["enable-pprof", "enable-distributed-tracing"], boolean),
  ...ignored("there is one logger, and it does not rotate files", [
    "logger",
    "log-package-levels",
    "log-rotation-config-json",
  ]),
  ...ignored(V2, [
    "v2-deprecation",
    "proxy-failure-wait",
    "proxy-refresh-interval",
    "proxy-dial-timeout",
    "proxy-write-timeout",
    "proxy-read-timeout",
  ]),

  ...refused(V2, ["enable-v2"], boolean),
  ...refused(V2, ["experimental-enable-v2v3"]),
  ...refused(
    V2,
    ["proxy"],
    valueType("MODE", (mode) => !/^(off|false|)$/.test(mode)),
  ),
  ...refused("no certificate is generated; give --cert-file and --key-file", ["auto-tls"], boolean),
  ...refused("there is no quorum to recover; start a node without it", ["force-new-cluster"], boolean),
  ...refused("every write is flushed before it is acknowledged", ["unsafe-no-fsync"], boolean),
  ...refused("log to stderr, or rotate the file with logrotate's copytruncate", ["enable-log-rotation"], boolean),
};

export type FlagName = keyof typeof FLAGS;
