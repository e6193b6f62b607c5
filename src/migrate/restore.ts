import { randomUUID } from "node:crypto";
import { truncate } from "node:fs/promises";
import type { Logger } from "pino";
import { START } from "../log/contract.js";
import { type Checkpoint, JumpCause, SealPurpose } from "../protocol/generated/messages.js";
import { ViewTrimmed } from "../replica/failures.js";
import { writeChunks } from "../replica/views/chunks.js";
import { applyJump } from "../store/jump.js";
import { Halted } from "../store/kv/key-writer.js";
import { ViewDamaged } from "../store/schema.js";
import { describeSeal, Superseded } from "../store/seals.js";
import type { Store } from "../store/store.js";
import type { Progress } from "./contents.js";
import { adopt, propose, type Summary, seal } from "./rebirth.js";
import { type OpenCluster, type Place, withCluster, withViewFile } from "./source.js";
import { type Bump, bump, installAsNewCluster, type TargetOptions, withScratchFile } from "./target.js";

export interface Moment {
  readonly revision: number;
  /** On the backend's clock. */
  readonly timeMs: number;
}

export type RestorePoint = Pick<Moment, "revision"> | Pick<Moment, "timeMs">;

export interface Restored extends Summary {
  /** The revision that the keys are as of, before any bump. */
  readonly restoredRevision: number;
}

/** The earliest and the latest moment to which a cluster can be restored. */
export function restorableRange(place: Place, logger: Logger): Promise<{ from: Moment; to: Moment }> {
  return withHistory(place, logger, async (_, present, starts) => ({
    from: starts[0] as Start,
    to: momentOf(present),
  }));
}

/**
 * Makes a new cluster of what `from` was at `point`. Without a `bumpRevision` its revision jumps far past all
 * that the source has used, and everything before is compacted.
 */
export function restoreAs(
  from: Place,
  to: Place,
  point: RestorePoint,
  logger: Logger,
  options: TargetOptions & Bump & { readonly progress: Progress },
): Promise<Restored> {
  return withPast(from, point, logger, options.progress, async (_, present, path, restoredRevision) => {
    const adjust = (past: Store): void =>
      options.bumpRevision === undefined ? jumpPast(past, present) : bump(past, options);
    return { ...(await installAsNewCluster(to, logger, options, path, adjust)), restoredRevision };
  });
}

/** Takes a cluster back to `point`. Its nodes may be running: they pause, and go on from the restored state. */
export function restoreInPlace(
  place: Place,
  point: RestorePoint,
  logger: Logger,
  progress: Progress,
): Promise<Restored> {
  return withPast(place, point, logger, progress, async (cluster, present, path, restoredRevision) => {
    const found = present.cluster.seal;
    if (found && found.purpose !== SealPurpose.RESTORING) throw new Error(describeSeal(found));
    const sealed = await seal(cluster, found, SealPurpose.RESTORING, randomUUID());
    const earlier = sealed.checkpoints.published;
    const candidate = await propose(cluster, sealed, path, (past) => {
      jumpPast(past, sealed);
      past.cluster.settings = sealed.cluster.settings;
      past.cluster.checkpoints = earlier;
      past.cluster.alarms = [];
    });
    return { ...(await adopt(cluster, candidate, candidate.summary, earlier)), restoredRevision };
  });
}

/** Keeps the keys and makes the revision jump, after the backend was restored in a way that left no trace. */
export function forceJump(place: Place, logger: Logger): Promise<number> {
  return withCluster(place, logger, "refuse", async ({ onlooker }) => {
    const { cluster, progress } = await onlooker.jump();
    if (cluster.seal) throw new Error(describeSeal(cluster.seal));
    return progress.revision;
  });
}

/** Where a replay can begin: at a checkpoint, or at the start of the log. */
type Start = Moment & { readonly checkpoint?: Checkpoint };

function withHistory<T>(
  place: Place,
  logger: Logger,
  use: (cluster: OpenCluster, present: Store, starts: Start[]) => Promise<T>,
): Promise<T> {
  if (!place.backendUrl)
    throw new Error("Only a cluster on a shared backend keeps a history to restore from. Give --backend.");
  return withCluster(place, logger, "refuse", async (cluster) => {
    const present = await cluster.onlooker.catchUp();
    const starts: Start[] = present.checkpoints.published.map((checkpoint) => ({
      revision: checkpoint.revision,
      timeMs: checkpoint.time_ms,
      checkpoint,
    }));
    try {
      const [first] = await cluster.onlooker.read(START);
      if (first) starts.unshift({ revision: 1, timeMs: first.timeMs });
    } catch (error) {
      if (!(error instanceof ViewTrimmed)) throw error;
    }
    return use(cluster, present, starts);
  });
}

/** Lends out a file with the cluster's view as it was at `point`. */
function withPast<T>(
  place: Place,
  point: RestorePoint,
  logger: Logger,
  progress: Progress,
  use: (cluster: OpenCluster, present: Store, path: string, revision: number) => Promise<T>,
): Promise<T> {
  const isPast = ({ revision, timeMs }: Moment): boolean =>
    "revision" in point ? revision > point.revision : timeMs > point.timeMs;
  return withHistory(place, logger, (cluster, present, starts) =>
    withScratchFile(async (path) => {
      const now = momentOf(present);
      const inFuture =
        "revision" in point ? point.revision > now.revision : point.timeMs > Math.max(now.timeMs, Date.now());
      // A checkpoint holds a little more than its record says, so one may turn out to be too late.
      for (const start of inFuture ? [] : starts.filter((each) => !isPast(each)).reverse()) {
        progress("replaying the log");
        try {
          await fetchStart(cluster, start, path);
        } catch (error) {
          // A running cluster retires checkpoints all the time. An earlier one will do, if the log leads here from it.
          if (error instanceof ViewDamaged && start !== starts[0] && !start.checkpoint?.replaced) continue;
          throw error;
        }
        const revision = await withViewFile(path, (_, past) =>
          isPast(momentOf(past)) ? undefined : replay(cluster, past, point),
        );
        if (revision === undefined) continue;
        progress("storing the cluster");
        return use(cluster, present, path, revision);
      }
      throw new Error(
        `That point cannot be restored. The range is from ${describeMoment(starts[0] as Start)} to ${describeMoment(now)}.`,
      );
    }),
  );
}

async function fetchStart({ onlooker: { shelf } }: OpenCluster, { checkpoint }: Start, path: string): Promise<void> {
  if (!checkpoint) return truncate(path);
  const manifest = await shelf?.manifest(checkpoint.id);
  if (!shelf || !manifest)
    throw new ViewDamaged("The checkpoint to restore from has just been retired. Ask for the range again.");
  await writeChunks(path, shelf.download(checkpoint.id, manifest));
}

/** Applies the log up to `point`, which may lie inside an entry. Returns the revision reached. */
async function replay({ onlooker }: OpenCluster, past: Store, point: RestorePoint): Promise<number> {
  const { progress } = past;
  const { revision = Number.POSITIVE_INFINITY, timeMs = Number.POSITIVE_INFINITY }: Partial<Moment> = point;
  past.keys.writer.haltAtRevision = revision;
  const applyPage = async (): Promise<boolean> => {
    const entries = await onlooker.read({ position: progress.position, tag: progress.tag });
    for (const entry of entries) {
      // A jump moves the revision and changes no key, so the first revision after one is already too far.
      if (entry.timeMs > timeMs || progress.revision > revision) return false;
      past.apply(entry);
    }
    return entries.length > 0;
  };
  try {
    while (await applyPage()) past.commit();
  } catch (error) {
    // Where the state was replaced, this line of history ends.
    if (!(error instanceof Halted || error instanceof Superseded)) throw error;
  }
  past.commit();
  return Math.min(progress.revision, revision);
}

function jumpPast(past: Store, present: Store): void {
  past.progress.wall_clock_ms = present.progress.wall_clock_ms;
  const jump = {
    cause: JumpCause.HISTORY_LOST,
    cluster_id: past.clusterId,
    seen_revision: Math.max(present.progress.revision, past.progress.revision),
    seen_term: present.cluster.term,
    origin: past.cluster.origin,
  };
  applyJump(jump, past.cluster, past.progress);
}

function momentOf({ progress }: Store): Moment {
  return { revision: progress.revision, timeMs: progress.wall_clock_ms };
}

export function describeMoment({ revision, timeMs }: Moment): string {
  return `revision ${revision} (${new Date(timeMs).toISOString()})`;
}
