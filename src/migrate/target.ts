import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Logger } from "pino";
import { BackendRefusal } from "../log/contract.js";
import { holdScratchDirectory } from "../node/directory.js";
import { type Seal, SealPurpose } from "../protocol/generated/messages.js";
import { type Database, openDatabase } from "../sqlite.js";
import { ensureSchema } from "../store/schema.js";
import type { Store } from "../store/store.js";
import { adopt, propose, type Summary, seal, unseal } from "./rebirth.js";
import { NoCluster, type OpenCluster, type Place, withCluster } from "./source.js";

const HOLDS_DATA = "The target cluster holds data. Choose another target, or give --force to replace it.";

export interface TargetOptions {
  /** Replace a cluster that holds data. One with live members is never replaced. */
  readonly force: boolean;
}

export interface Bump {
  /** Added to the revision, as `etcdutl snapshot restore --bump-revision` does. */
  readonly bumpRevision?: number | undefined;
  readonly markCompacted?: boolean | undefined;
}

export function bump({ progress }: Store, { bumpRevision = 0, markCompacted }: Bump): void {
  progress.revision += bumpRevision;
  if (!Number.isSafeInteger(progress.revision)) throw new Error("That bump would take the revision past 2^53.");
  if (markCompacted) progress.compact_revision = progress.revision;
}

/**
 * Makes a cluster of what `fill` writes and commits to an empty view, all or nothing. The target is not touched
 * until that has succeeded. `fill` starts with both clocks at 0, so its leases belong on the service clock.
 */
export async function createCluster(
  place: Place,
  logger: Logger,
  options: TargetOptions & Bump,
  fill: (db: Database) => Promise<void>,
): Promise<Summary> {
  await checkTarget(place, logger, options);
  return withScratchFile(async (path) => {
    const db = openDatabase(path);
    try {
      ensureSchema(db);
      // Nothing depends on this file until it has been verified and copied.
      db.exec("PRAGMA cache_size = -65536; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF");
      await fill(db);
    } finally {
      db.close();
    }
    return installAsNewCluster(place, logger, options, path, (store) => bump(store, options));
  });
}

/** Gives the view in `path` the identity of a cluster of its own, and makes it that cluster. */
export function installAsNewCluster(
  place: Place,
  logger: Logger,
  options: TargetOptions,
  path: string,
  adjust: (store: Store) => void,
): Promise<Summary> {
  return withCluster(place, logger, "create", async (target) => {
    const sealed = await claim(target, options);
    const candidate = await propose(target, sealed, path, (store) => {
      adjust(store);
      const { cluster, progress } = store;
      progress.wall_clock_ms = Math.max(progress.wall_clock_ms, sealed.progress.wall_clock_ms);
      cluster.founding = null;
      cluster.term = Math.max(cluster.term, sealed.cluster.term);
      cluster.alarms = [];
      store.found(sealed.cluster.founding);
    });
    return adopt(target, candidate, candidate.summary);
  });
}

/** Spares the operator a long wait for a refusal. It creates nothing, and `claim` has the last word. */
async function checkTarget(place: Place, logger: Logger, options: TargetOptions): Promise<void> {
  try {
    await withCluster(place, logger, "refuse", async (target) =>
      checkVacant(target, await target.onlooker.catchUp(), options),
    );
  } catch (error) {
    if (!(error instanceof NoCluster || error instanceof BackendRefusal)) throw error;
  }
}

/** Seals a cluster in order to fill it. Refuses one that is in use. */
export async function claim(target: OpenCluster, options: TargetOptions): Promise<Store> {
  const before = await target.onlooker.catchUp();
  const found = before.cluster.seal;
  if (found?.purpose === SealPurpose.FILLING) return seal(target, found, SealPurpose.FILLING, found.transfer);

  await checkVacant(target, before, options);
  const sealed = await seal(target, found, SealPurpose.FILLING, randomUUID());
  if (!options.force && holdsData(sealed)) {
    await unseal(target, sealed.cluster.seal as Seal);
    throw new Error(HOLDS_DATA);
  }
  return sealed;
}

async function checkVacant({ onlooker }: OpenCluster, store: Store, { force }: TargetOptions): Promise<void> {
  const found = store.cluster.seal;
  if (found?.purpose === SealPurpose.FILLING) return;
  if (!force && holdsData(store)) throw new Error(HOLDS_DATA);
  if (onlooker.shelf && !found && (await onlooker.hearsMembers())) {
    throw new Error("The target cluster has live members. Stop them first.");
  }
}

function holdsData({ progress, accounts }: Store): boolean {
  return progress.revision > 1 || progress.leases > 0 || accounts.state.revision > 1;
}

/** An empty, private file that goes when `use` ends. */
export async function withScratchFile<T>(use: (path: string) => Promise<T>): Promise<T> {
  const scratch = await holdScratchDirectory();
  try {
    const path = join(scratch.path, "candidate.db");
    await writeFile(path, "", { mode: 0o600 });
    return await use(path);
  } finally {
    await scratch.release();
  }
}
