import { setImmediate as soon } from "node:timers/promises";
import { codecs } from "../protocol/codec.js";
import { Code, errors, RpcError } from "../protocol/errors.js";
import type { Caller, RangeRequest } from "../protocol/generated/messages.js";
import { asField, type Pieces } from "../protocol/pieces.js";
import { isFiltered, isInKeyOrder, limitOf } from "../store/kv/range.js";
import { withoutValues } from "../store/kv/records.js";
import type { Core } from "./core.js";
import { validateRange } from "./validation.js";

const SORTED = new RpcError(Code.Unimplemented, "RangeStream does not support custom sort orders");
const FILTERED = new RpcError(Code.Unimplemented, "RangeStream does not support revision filters");

/** A Range in messages of about `--max-request-bytes`, read at one revision and as fast as the client takes them. */
export async function streamRange(
  core: Core,
  request: RangeRequest,
  caller: Caller | null,
  send: (message: Pieces) => Promise<void>,
): Promise<void> {
  validateRange(request);
  if (!isInKeyOrder(request)) throw SORTED;
  if (isFiltered(request)) throw FILTERED;
  core.totals.rangesTotal++;
  const { store, now, revision, count } = await core.read(
    request.serializable,
    (store) => store.access.of(caller).read(request),
    (store) => {
      const { reader, counts } = store.keys;
      const revision = reader.resolveRevision(request.revision);
      return {
        store,
        now: store.progress.revision,
        revision,
        count: counts.count(request.key, reader.endOf(request), revision),
      };
    },
  );
  // A slow client must not hold up compaction, so here compaction wins.
  const checkReadable = (): void => {
    if (core.store !== store) throw errors.leaderChanged;
    store.keys.reader.resolveRevision(revision);
  };

  const limit = request.count_only ? 0 : limitOf(request);
  let held: Buffer[] = [];
  let heldBytes = 0;
  checkReadable();
  for (const page of store.keys.reader.pages(request, revision, Math.min(limit, count))) {
    for (const stored of page.records) {
      const record = request.keys_only ? withoutValues(stored) : stored;
      if (heldBytes > 0 && heldBytes + record.length > core.options.maxRequestBytes) {
        await send(asField(1, held));
        held = [];
        heldBytes = 0;
      }
      held.push(record);
      heldBytes += record.length;
    }
    await soon();
    checkReadable();
  }
  const more = !request.count_only && count > limit;
  await send(asField(1, [core.header(now), ...held, codecs.RangeResponse.encode({ count, more })]));
}
