import { AlarmAction, AlarmType, type Command, commands, makeCommand, SYSTEM } from "../store/index.js";
import type { Agreement } from "./agreement.js";
import { CheckpointShelf } from "./checkpoint-shelf.js";
import { Checkpointer } from "./checkpointer.js";
import { Disagreement, Unavailable } from "./failures.js";
import { Heartbeats } from "./heartbeats.js";
import type { Shared } from "./session.js";
import type { View } from "./views/contract.js";

/** Small enough to apply in about ten milliseconds. A lease is never split, however many keys it has. */
const EXPIRY_SLICE = makeCommand(commands.expire, { max_leases: 400, max_keys: 800 }, SYSTEM);

/** How many heartbeats a difference must last: enough for every member to have its say. */
const BEATS_BEFORE_REBUILD = 2;
/** And after a rebuild, enough for one that was wrong to have rebuilt too, or to have been dropped. */
const BEATS_BEFORE_ALARM = 15;

type Chore = () => Promise<void>;

/** What a member does unasked. Each chore is looked at on every pulse, unless it is still under way. */
export class Chores {
  readonly #chores: Chore[];
  readonly #underWay = new Set<Chore>();
  readonly #heartbeats: Heartbeats;

  constructor(
    private readonly shared: Shared,
    private readonly view: View,
    private readonly agreement: Agreement,
    private readonly memberId: bigint,
    private readonly signal: AbortSignal,
  ) {
    const { store } = view;
    this.#heartbeats = new Heartbeats(shared, store, memberId);
    store.onHeartbeat = (sender, heartbeat, ticked) => {
      this.#heartbeats.heard(sender, heartbeat, ticked);
      if (sender.id !== memberId) agreement.heard(sender, heartbeat);
    };
    this.#chores = [
      () => this.#heartbeats.beatIfDue(),
      () => this.#expire(),
      () => this.#compact(),
      () => this.#checkAgreement(),
    ];
    const chunks = shared.env.log.shared?.checkpoints;
    if (chunks) {
      const checkpointer = new Checkpointer(shared, view, new CheckpointShelf(chunks, shared.backend, signal), signal);
      this.#chores.push(async () => (store.cluster.leader === memberId ? checkpointer.checkpointIfDue() : undefined));
    }
  }

  pulse(fail: (error: unknown) => void): void {
    for (const chore of this.#chores) {
      if (this.#underWay.has(chore)) continue;
      this.#underWay.add(chore);
      chore()
        // One that got no answer is simply done again.
        .catch((error) => error instanceof Unavailable || fail(error))
        .finally(() => this.#underWay.delete(chore));
    }
  }

  async #expire(): Promise<void> {
    const { progress, leases, alarms } = this.view.store;
    while (!this.signal.aborted && progress.leases > 0 && this.#heartbeats.onDuty && !alarms.corrupt) {
      if (leases.overdueMs() < 0) return;
      await this.#propose(EXPIRY_SLICE);
    }
  }

  async #compact(): Promise<void> {
    const { autoCompaction, env } = this.shared;
    const revision = autoCompaction.due(this.view.store, env.runtime.nowMs());
    if (revision === undefined || !this.#heartbeats.onDuty) return;
    env.logger.info({ revision }, "compacting automatically");
    await this.#propose(makeCommand(commands.compact, { revision }, SYSTEM));
  }

  async #checkAgreement(): Promise<void> {
    const { shared, agreement, view } = this;
    if (agreement.confirmed) shared.rebuiltToAgree = false;
    if (!agreement.isOutvoted(shared.rebuiltToAgree ? BEATS_BEFORE_ALARM : BEATS_BEFORE_REBUILD)) return;
    if (!shared.rebuiltToAgree) throw new Disagreement();
    if (view.store.alarms.corrupt) return;
    shared.env.logger.error("this node still differs from the other members after a rebuild, and raises CORRUPT");
    const alarm = { action: AlarmAction.ACTIVATE, memberID: this.memberId, alarm: AlarmType.CORRUPT };
    await this.#propose(makeCommand(commands.alarm, alarm, SYSTEM));
  }

  /** The store may refuse a chore that another node did first, or that an alarm forbids. That is no failure. */
  async #propose(command: Command): Promise<void> {
    await this.shared.proposals.addFirst(command).catch(() => {});
  }
}
