import { createHash } from "node:crypto";
import { codecs, type Init } from "../protocol/codec.js";
import { errors } from "../protocol/errors.js";
import type { ClusterState, Join, Member, Progress, Reserve, Seat } from "../protocol/generated/messages.js";
import type { Timing } from "./timing.js";

/** Enough for a dismissed node to learn its fate, however long it was frozen, short of a mass dismissal. */
const DISMISSALS_KEPT = 256;

function memberIdFor(clusterId: bigint, name: string): bigint {
  return createHash("sha256").update(`${clusterId}/${name}`).digest().readBigUInt64BE() >> 1n;
}

/** Who is in the cluster, and which of them is named leader. */
export class Members {
  /** Known only to a node that has applied the member's heartbeat, and so no part of the state. */
  readonly #lag = new WeakMap<Seat, number>();

  constructor(
    private readonly cluster: ClusterState,
    private readonly progress: Progress,
  ) {}

  /** The nodes that are running, as far as the log knows. */
  get live(): Seat[] {
    return this.cluster.seats.filter((seat) => seat.writer !== 0);
  }

  byWriter(writer: number): Seat | undefined {
    return writer === 0 ? undefined : this.cluster.seats.find((seat) => seat.writer === writer);
  }

  byName(name: string): Seat | undefined {
    return this.cluster.seats.find((seat) => seat.writer !== 0 && seat.name === name);
  }

  /** As etcd's Cluster service shows them. */
  list(): Member[] {
    return this.cluster.seats.map(describe);
  }

  /** Returns false for a join that came too late to count. */
  join(join: Join, clusterId: bigint): boolean {
    const previous = this.byName(join.name);
    if (previous && previous.writer > join.seen_position) return false;
    if (this.cluster.dismissals.some(({ incarnation }) => incarnation === join.incarnation)) return false;
    if (previous && previous.incarnation !== join.incarnation) this.#recordDismissal(previous, false);
    const reserved = this.cluster.seats.find((seat) => seat.writer === 0 && sharesPeerUrl(seat, join.peer_urls));
    const inherited = reserved ?? previous;
    const replaced = (seat: Seat): boolean =>
      seat === previous || seat === reserved || (join.sole && seat.writer !== 0);
    this.cluster.seats = this.cluster.seats.filter((seat) => !replaced(seat));
    this.#seat({
      id: memberIdFor(clusterId, join.name),
      name: join.name,
      zone: join.zone,
      client_urls: join.client_urls,
      peer_urls: join.peer_urls,
      incarnation: join.incarnation,
      writer: this.progress.position,
      heard_ms: this.progress.service_clock_ms,
      newest_format: join.newest_format,
      reserved_id: inherited?.reserved_id,
      awaits_promotion: inherited?.awaits_promotion,
    });
    this.#ensureLeader();
    return true;
  }

  leave(seat: Seat): void {
    this.cluster.seats = this.cluster.seats.filter((other) => other !== seat);
    this.#ensureLeader();
  }

  /** Called with the position that a member had applied when it sent the entry that is being applied. */
  noteLag(seat: Seat, appliedPosition: number): void {
    this.#lag.set(seat, Math.max(0, this.progress.position - 1 - appliedPosition));
  }

  lagOf(seat: Seat): number {
    return this.#lag.get(seat) ?? 0;
  }

  /** Called when `ticker` has moved the service clock. */
  noticeSilence(ticker: Seat, timing: Timing): void {
    for (const seat of this.live) {
      const silenceMs = this.progress.service_clock_ms - seat.heard_ms;
      if (seat.id === this.cluster.leader && silenceMs > timing.leaderSilenceMs) this.#name(ticker.id);
      if (silenceMs > timing.memberSilenceMs) this.leave(seat);
    }
  }

  reserve({ id, peer_urls, learner }: Reserve): Member {
    if (this.cluster.seats.some((seat) => sharesPeerUrl(seat, peer_urls))) throw errors.peerUrlsExist;
    return describe(this.#seat({ id, reserved_id: id, peer_urls, awaits_promotion: learner }));
  }

  promote(id: bigint): void {
    const seat = this.#find(id);
    if (!seat.awaits_promotion) throw errors.notLearner;
    seat.awaits_promotion = false;
  }

  update(id: bigint, peerUrls: string[]): void {
    const seat = this.#find(id);
    if (this.cluster.seats.some((other) => other !== seat && sharesPeerUrl(other, peerUrls)))
      throw errors.peerUrlsExist;
    seat.peer_urls = peerUrls;
  }

  remove(id: bigint): void {
    const seat = this.#find(id);
    if (seat.writer !== 0) {
      if (this.live.length === 1) throw errors.lastMember;
      this.#recordDismissal(seat, true);
    }
    this.leave(seat);
  }

  moveLeader(sender: Seat, target: bigint): void {
    if (sender.id !== this.cluster.leader) throw errors.notLeader;
    if (!this.live.some((seat) => seat.id === target)) throw errors.badTransferee;
    this.#name(target);
  }

  #find(id: bigint): Seat {
    const seat = id === 0n ? undefined : this.cluster.seats.find((each) => each.id === id || each.reserved_id === id);
    if (!seat) throw errors.memberNotFound;
    return seat;
  }

  #seat(fields: Init<Seat>): Seat {
    const seat = codecs.Seat.decode(codecs.Seat.encode(fields));
    this.cluster.seats.push(seat);
    this.cluster.seats.sort((a, b) => Number(a.id - b.id));
    return seat;
  }

  #recordDismissal({ incarnation }: Seat, removed: boolean): void {
    this.cluster.dismissals = [...this.cluster.dismissals, { incarnation, removed }].slice(-DISMISSALS_KEPT);
  }

  #ensureLeader(): void {
    const live = this.live;
    if (live.some((seat) => seat.id === this.cluster.leader)) return;
    this.#name(live.sort((a, b) => b.heard_ms - a.heard_ms)[0]?.id ?? 0n);
  }

  #name(leader: bigint): void {
    if (leader !== 0n && leader !== this.cluster.leader) this.cluster.term++;
    this.cluster.leader = leader;
  }
}

function sharesPeerUrl(seat: Seat, urls: readonly string[]): boolean {
  const own = new Set(seat.peer_urls);
  return urls.some((url) => own.has(url));
}

function describe(seat: Seat): Member {
  // A running node serves everything, so only an empty place shows as a learner.
  const isLearner = seat.writer === 0 && seat.awaits_promotion;
  return { ID: seat.id, name: seat.name, peerURLs: seat.peer_urls, clientURLs: seat.client_urls, isLearner };
}
