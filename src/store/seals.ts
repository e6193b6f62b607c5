// A sealed cluster heeds no command but these three, so its state stands still, clocks included. That is how a
// cluster is taken out of service after a move, and how its whole state is replaced in one step:
//
//   1. Seal it.
//   2. Store the new state as a checkpoint, the *candidate*, with its cursor just after the seal.
//   3. Lift the seal, naming the candidate. A view made from the candidate goes on. Any other is superseded.
import { type LiftSeal, type PlaceSeal, type Relay, type Seal, SealPurpose } from "../protocol/generated/messages.js";
import { decodeEntry } from "./entries.js";
import type { Store } from "./store.js";
import { timingFor } from "./timing.js";

/** The cluster goes on from another state than this view's. */
export class Superseded extends Error {
  constructor() {
    super("the cluster's state was replaced");
  }
}

export function describeSeal({ purpose }: Seal): string {
  if (purpose === SealPurpose.MOVED) {
    return "This cluster is sealed, because 'raftless copy' moved it. Use the target, or if the copy did not finish, run it again or with --abort.";
  }
  const command = purpose === SealPurpose.RESTORING ? "restore" : "import, copy or restore";
  return `This cluster is sealed, because its ${command} has not finished. If that was interrupted, run it again.`;
}

export function placeSeal(store: Store, { seal, replaces, seen_position, founding }: PlaceSeal): void {
  const { cluster, progress } = store;
  if (!seal || replaces !== (cluster.seal?.id ?? "") || seen_position < cluster.unsealed_position) return;
  store.found(founding);
  cluster.seal = {
    purpose: seal.purpose,
    id: seal.id,
    transfer: seal.transfer,
    position: cluster.seal?.position ?? progress.position,
    candidate: cluster.seal?.candidate ?? "",
    relayed_position: cluster.seal?.relayed_position ?? 0,
  };
}

/** Brings a candidate up to date with what its source has done since the candidate was made. */
export function relay(
  store: Store,
  { candidate, position, time_ms, payload }: Relay,
  sealKinds: ReadonlySet<number>,
): void {
  const { cluster, progress } = store;
  if (cluster.seal?.candidate !== candidate || position !== cluster.seal.relayed_position + 1) return;
  cluster.seal.relayed_position = position;
  const entry = decodeEntry(payload);
  if (entry.commands.some(({ kind }) => sealKinds.has(kind))) return;
  // A join takes its writer ID from the position.
  const ownPosition = progress.position;
  progress.position = position;
  store.execute(entry, time_ms);
  progress.position = ownPosition;
}

export function liftSeal(store: Store, lift: LiftSeal): void {
  const { cluster, progress } = store;
  if (cluster.seal?.id !== lift.id) return;
  if (cluster.seal.candidate !== lift.candidate) throw new Superseded();
  cluster.unsealed_transfer = cluster.seal.transfer;
  cluster.unsealed_position = progress.position;
  cluster.seal = null;
  // Every node joins again, so nothing that was sent before or under the seal can take effect after it.
  cluster.seats = [];
  cluster.leader = 0n;
  if (!lift.candidate || !cluster.founding) return;
  cluster.origin = lift.origin;
  cluster.checkpoints = lift.checkpoints;
  cluster.founding.heartbeat_ms = lift.heartbeat_ms;
  store.timing = timingFor(lift.heartbeat_ms);
}
