import { statfs } from "node:fs/promises";
import type { Logger } from "pino";

const CHECK_EVERY_MS = 250;
/** Room for the WALs and for the deletes and compactions that free space again. */
const RESERVE_BYTES = 512 * 2 ** 20;
/** On a small disk the reserve is this share of it instead. */
const RESERVE_SHARE = 0.25;

export async function spaceUnder(directory: string): Promise<{ freeBytes: number; full: boolean }> {
  const { bavail, blocks, bsize } = await statfs(directory);
  const freeBytes = bavail * bsize;
  return { freeBytes, full: freeBytes < Math.min(RESERVE_BYTES, blocks * bsize * RESERVE_SHARE) };
}

/** Watches the free space under a directory, so that writes are refused before the disk fills. */
export class DiskGuard {
  full = false;
  readonly #timer = setInterval(() => void this.#check(), CHECK_EVERY_MS);

  constructor(
    private readonly directory: string,
    private readonly logger: Logger,
  ) {
    void this.#check();
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  async #check(): Promise<void> {
    // If the directory cannot be examined, the view's own I/O is about to say why.
    const space = await spaceUnder(this.directory).catch(() => undefined);
    if (!space) return;
    const { freeBytes, full } = space;
    if (full && !this.full) this.logger.error({ freeBytes }, "the disk is nearly full; refusing puts and lease grants");
    if (this.full && !full) this.logger.info({ freeBytes }, "the disk has room again");
    this.full = full;
  }
}
