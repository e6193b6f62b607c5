import { RpcError } from "../protocol/errors.js";
import type {
  ClusterState,
  Command,
  Entry,
  Founding,
  Heartbeat,
  Join,
  Progress,
  Seat,
} from "../protocol/generated/messages.js";
import type { Database } from "../sqlite.js";
import { Alarms } from "./alarms.js";
import { Access } from "./auth/access.js";
import { Accounts } from "./auth/accounts.js";
import { TokenExtensions } from "./auth/token-extensions.js";
import { Checkpoints } from "./checkpoints.js";
import { commandTypesByKind, SEAL_KINDS } from "./commands.js";
import { decodeEntry, NO_WRITER } from "./entries.js";
import { hashKv } from "./kv/hash-kv.js";
import { Keyspace } from "./kv/keyspace.js";
import { Operations } from "./kv/operations.js";
import { Leases } from "./leases.js";
import { Members } from "./members.js";
import { Budget, type Reply, type Sliced } from "./reply.js";
import { ensureSchema, FORMAT, NewerFormat } from "./schema.js";
import { Space } from "./space.js";
import { State } from "./state.js";
import { type Timing, timingFor } from "./timing.js";

/** What etcd takes when it is given no `--initial-cluster-token`. */
const DEFAULT_CLUSTER_TOKEN = "etcd-cluster";
const JUMP_NEWS_MS = 60 * 60_000;

/** An entry as the log hands it over. */
export interface Logged {
  readonly position: number;
  readonly tag: string;
  readonly timeMs: number;
  readonly payload: Uint8Array;
}

export type Outcome = Reply | RpcError;

/** The node that applies an entry, if it may be the one that wrote it. Only that node builds replies. */
export interface Recipient {
  readonly writer: number;
  readonly maxResponseBytes: number;
}

/**
 * The state machine. What `apply` does depends only on the state and the entry. It throws only for a fault of
 * this node, after which the store must not be used or committed.
 */
export class Store {
  readonly progress: Progress;
  readonly cluster: ClusterState;
  readonly keys: Keyspace;
  readonly operations: Operations;
  readonly leases: Leases;
  readonly members: Members;
  readonly alarms: Alarms;
  readonly checkpoints: Checkpoints;
  readonly accounts: Accounts;
  readonly access: Access;
  readonly tokens: TokenExtensions;
  readonly space: Space;
  timing: Timing;
  /** Told of each heartbeat, and whether its tick moved the clock. It must not change the store. */
  onHeartbeat: (sender: Seat, heartbeat: Heartbeat, ticked: boolean) => void = () => {};
  readonly #db: Database;
  readonly #state: State;
  #dirty = false;

  constructor(db: Database) {
    ensureSchema(db);
    this.#db = db;
    this.#state = new State(db);
    const { progress, cluster, auth } = this.#state;
    this.progress = progress;
    this.cluster = cluster;
    this.timing = timingFor(cluster.founding?.heartbeat_ms ?? 0);
    this.keys = new Keyspace(db, progress);
    this.leases = new Leases(db, progress, this.keys.writer, () => this.timing);
    this.operations = new Operations(this.keys, this.leases);
    this.members = new Members(cluster, progress);
    this.alarms = new Alarms(cluster);
    this.checkpoints = new Checkpoints(cluster, progress);
    this.accounts = new Accounts(auth);
    this.access = new Access(this.accounts, this.leases);
    this.tokens = new TokenExtensions(db, progress);
    this.space = new Space(db);
  }

  /** 0 until the first node has joined. */
  get clusterId(): bigint {
    return this.cluster.founding?.cluster_id ?? 0n;
  }

  /** Whether history was lost lately enough for an operator to want to hear of it. */
  get jumpedRecently(): boolean {
    return this.cluster.jump_revision > 0 && this.progress.wall_clock_ms - this.cluster.jump_ms < JUMP_NEWS_MS;
  }

  /** Returns an outcome for each command, if the entry is the recipient's and took effect. */
  apply(logged: Logged, recipient?: Recipient): Outcome[] | undefined {
    const { progress } = this;
    if (logged.position !== progress.position + 1) {
      throw new Error(`entry ${logged.position} cannot follow entry ${progress.position}`);
    }
    const entry = decodeEntry(logged.payload);
    this.begin();
    progress.position = logged.position;
    progress.tag = logged.tag;
    progress.log_bytes += logged.payload.length;
    let outcomes: Outcome[] | undefined;
    if (this.cluster.seal) {
      for (const command of entry.commands)
        if (SEAL_KINDS.has(command.kind)) this.#run(command, undefined, Budget.NONE);
    } else {
      outcomes = this.execute(entry, logged.timeMs, recipient);
    }
    const { service_clock_ms, lease_sum } = progress;
    const flags = this.cluster.alarms.length * 2 + Number(this.accounts.state.enabled);
    progress.digest = mix(progress.digest, this.hash(), lease_sum, service_clock_ms, this.cluster.term, flags);
    return outcomes;
  }

  /** The commands of an entry, exactly once: an unknown writer or a passed sequence number means a late copy. */
  execute({ writer, sequence, commands }: Entry, timeMs: number, recipient?: Recipient): Outcome[] | undefined {
    const { progress } = this;
    progress.wall_clock_ms = Math.max(progress.wall_clock_ms, timeMs);
    const sender = this.members.byWriter(writer);
    if (writer !== NO_WRITER) {
      if (!sender || sequence <= sender.sequence) return undefined;
      sender.sequence = sequence;
      sender.heard_ms = progress.service_clock_ms;
    }
    if (recipient?.writer === writer) {
      return commands.map((command) => this.#run(command, sender, new Budget(recipient.maxResponseBytes)));
    }
    for (const command of commands) this.#run(command, sender, Budget.NONE);
    return undefined;
  }

  /** Of the keys, leases and accounts. Nodes at the same position have the same one. */
  hash(): number {
    const { revision, compact_revision, key_sum, leases } = this.progress;
    return mix(revision, compact_revision, key_sum, leases, this.accounts.state.revision);
  }

  hashKv(revision: number): Sliced<number> {
    return hashKv(this.#db, this.keys, revision);
  }

  /** Does a short slice of local housekeeping. Returns false if there is none to do now. */
  tidy(): boolean {
    if (!this.keys.sweeper.pending && !this.space.hasSurplus) return false;
    this.begin();
    return this.keys.sweeper.pending ? this.keys.sweeper.step() : this.space.returnSome();
  }

  /** Writes out what was applied, with the cursor. It does not wait for the disk. Returns whether there was any. */
  commit(): boolean {
    if (!this.#dirty) return false;
    this.#dirty = false;
    this.keys.counts.catchUp();
    this.#state.save();
    this.#db.exec("COMMIT");
    this.space.measure();
    return true;
  }

  /** Gives a new cluster its identity. A cluster that has one keeps it. */
  found(founding: Founding | null): void {
    const { cluster, progress } = this;
    if (cluster.founding || !founding) return;
    cluster.founding = founding;
    cluster.founded_ms = progress.wall_clock_ms;
    cluster.founded_revision = progress.revision;
    cluster.origin = founding.origin;
    this.timing = timingFor(founding.heartbeat_ms);
  }

  /** The effect of a join command. */
  admit(join: Join): void {
    const { cluster } = this;
    this.found(join.founding);
    if (!cluster.founding) return;
    cluster.founding.cluster_token ||= join.cluster_token || DEFAULT_CLUSTER_TOKEN;
    // Of two nodes that found a cluster together, the second may have been meant for another one.
    if (join.cluster_token && join.cluster_token !== cluster.founding.cluster_token) return;
    if (!this.members.join(join, this.clusterId)) return;
    cluster.settings = {
      quota: join.settings?.quota ?? cluster.settings?.quota ?? null,
      auto_compaction: join.settings?.auto_compaction ?? cluster.settings?.auto_compaction ?? null,
      backup_retention: join.settings?.backup_retention ?? cluster.settings?.backup_retention ?? null,
    };
  }

  /** The effect of a heartbeat command. */
  hear(sender: Seat, heartbeat: Heartbeat): void {
    const { progress, timing } = this;
    const ticked = heartbeat.elapsed_ms > 0 && heartbeat.clock_ms === progress.service_clock_ms;
    if (ticked) {
      const capMs = progress.leases > 0 ? timing.tickCapMs : timing.idleTickCapMs;
      progress.service_clock_ms += Math.min(heartbeat.elapsed_ms, capMs);
      sender.heard_ms = progress.service_clock_ms;
      this.members.noticeSilence(sender, timing);
    }
    this.members.noteLag(sender, heartbeat.digest_position);
    this.onHeartbeat(sender, heartbeat, ticked);
  }

  /** Call before changing the store other than through `apply`. */
  begin(): void {
    this.#dirty = true;
    if (!this.#db.inTransaction) this.#db.exec("BEGIN IMMEDIATE");
  }

  #run({ kind, body, caller }: Command, sender: Seat | undefined, budget: Budget): Outcome {
    const type = commandTypesByKind.get(kind);
    if (!type) throw new NewerFormat(`Command ${kind}`, FORMAT + 1);
    const message = type.codec.decode(body);
    try {
      type.check(this, caller, message);
      const response = type.apply({ store: this, budget, sender, caller }, message);
      this.keys.writer.endRevision();
      budget.check();
      return { revision: this.progress.revision, body: response ?? [] };
    } catch (error) {
      if (error instanceof RpcError) return error;
      throw error;
    }
  }
}

/** FNV-1a over the low 32 bits of each number. */
function mix(...numbers: number[]): number {
  return numbers.reduce((hash, number) => Math.imul(hash ^ number, 16777619), 2166136261) >>> 0;
}
