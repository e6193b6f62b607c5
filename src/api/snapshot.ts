import { codecs } from "../protocol/codec.js";
import { errors } from "../protocol/errors.js";
import type { Calls } from "./calls.js";
import { ETCD_CLUSTER_VERSION, type Handler } from "./contract.js";
import type { Core } from "./core.js";
import type { Host } from "./options.js";

const CHUNK_BYTES = 128 * 1024;
/** The file ends in its SHA-256, which etcd sends in a message of its own and leaves out of the count. */
const DIGEST_BYTES = 32;

/** The snapshot goes to a file first, so that a slow client holds nothing of the view. */
export function snapshotHandler(core: Core, calls: Calls, host: Host): Handler {
  return calls.serverStream(codecs.SnapshotRequest, async (_, caller, send, closed) => {
    const store = await core.read(
      false,
      (store) => store.access.of(caller).admin(),
      (store) => store,
    );
    const { file, discard } = await host.spoolSnapshot(closed);
    try {
      // A view that was being rebuilt may have lacked writes that were acknowledged.
      if (core.store !== store) throw errors.leaderChanged;
      const databaseBytes = (await file.stat()).size - DIGEST_BYTES;
      const sendPart = async (at: number, length: number): Promise<void> => {
        const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, at);
        if (bytesRead < length) throw new Error("the spooled snapshot could not be read back");
        const remaining_bytes = Math.max(databaseBytes - at - length, 0);
        await send([codecs.SnapshotResponse.encode({ remaining_bytes, blob: buffer, version: ETCD_CLUSTER_VERSION })]);
      };
      for (let at = 0; at < databaseBytes; at += CHUNK_BYTES)
        await sendPart(at, Math.min(CHUNK_BYTES, databaseBytes - at));
      await sendPart(databaseBytes, DIGEST_BYTES);
    } finally {
      discard();
    }
  });
}
