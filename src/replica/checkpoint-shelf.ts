import { crc32 } from "node:zlib";
import type { CheckpointStore, Cursor, Position } from "../log/contract.js";
import { FORMAT, NewerFormat, type Store, ViewDamaged } from "../store/index.js";
import type { Backend } from "./backend.js";

/** Chunk 0 of a checkpoint. It is written last, and only for a copy that was verified. */
export interface Manifest {
  readonly format: number;
  readonly clusterId: string;
  readonly chunks: number;
  /** The CRC-32 of all chunks, in order. */
  readonly checksum: number;
  /** The weight of the log up to here, if the checkpoint was made by following it. */
  readonly logBytes?: number | undefined;
}

/** A log lighter than this replays in a moment, however small the view is. */
const LEAST_LOG_BYTES = 16 * 2 ** 20;

/** Whether a checkpoint is a quicker way past so much log than replaying it. */
export function outweighsView(logBytes: number, store: Store): boolean {
  return logBytes > Math.max(store.space.inUseBytes, LEAST_LOG_BYTES);
}

/** IDs sort by position. */
export function checkpointId(position: Position, unique: string): string {
  return `${String(position).padStart(16, "0")}-${unique}`;
}

/** The checkpoints in a shared backend. */
export class CheckpointShelf {
  constructor(
    private readonly chunks: CheckpointStore,
    private readonly backend: Backend,
    private readonly signal: AbortSignal,
  ) {}

  /** Newest first. */
  async list(): Promise<string[]> {
    return (await this.backend.retry(this.signal, () => this.chunks.list())).sort().reverse();
  }

  /** The newest checkpoint that is complete, and not among `passedOver`. */
  async newest(passedOver: ReadonlySet<string> = new Set()): Promise<{ id: string; manifest: Manifest } | undefined> {
    for (const id of await this.list()) {
      const manifest = passedOver.has(id) ? undefined : await this.manifest(id);
      if (manifest) return { id, manifest };
    }
    return undefined;
  }

  /** Undefined unless the checkpoint is complete. */
  async manifest(id: string): Promise<Manifest | undefined> {
    const stored = await this.#get(id, 0);
    const manifest: Manifest | undefined = stored && JSON.parse(Buffer.from(stored).toString());
    if (manifest && manifest.format > FORMAT) throw new NewerFormat("A checkpoint", manifest.format);
    return manifest;
  }

  async upload(id: string, clusterId: bigint, copy: AsyncIterable<Uint8Array>, logBytes?: number): Promise<void> {
    let chunks = 0;
    let checksum = 0;
    for await (const chunk of copy) {
      checksum = crc32(chunk, checksum);
      await this.#put(id, ++chunks, chunk);
    }
    const manifest: Manifest = { format: FORMAT, clusterId: String(clusterId), chunks, checksum, logBytes };
    await this.#put(id, 0, Buffer.from(JSON.stringify(manifest)));
  }

  /** Throws `ViewDamaged`, at the latest after the last chunk, unless they are what was uploaded. */
  async *download(id: string, manifest: Manifest): AsyncGenerator<Uint8Array> {
    let checksum = 0;
    for (let index = 1; index <= manifest.chunks; index++) {
      const chunk = await this.#get(id, index);
      if (!chunk) throw new ViewDamaged(`checkpoint ${id} has lost chunk ${index}`);
      checksum = crc32(chunk, checksum);
      yield chunk;
    }
    if (checksum !== manifest.checksum) throw new ViewDamaged(`checkpoint ${id} fails its checksum`);
  }

  delete(id: string, seen: Cursor): Promise<void> {
    return this.chunks.delete(id, seen);
  }

  #get(id: string, index: number): Promise<Uint8Array | undefined> {
    return this.backend.retry(this.signal, () => this.chunks.get(id, index));
  }

  #put(id: string, index: number, chunk: Uint8Array): Promise<void> {
    return this.backend.retry(this.signal, () => this.chunks.put(id, index, chunk));
  }
}
