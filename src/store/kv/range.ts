import { codecs } from "../../protocol/codec.js";
import { type KeyValue, type RangeRequest, SortOrder, SortTarget } from "../../protocol/generated/messages.js";
import type { Pieces } from "../../protocol/pieces.js";
import type { Budget, Sliced } from "../reply.js";
import { isSingleKey } from "./key-range.js";
import type { Keyspace } from "./keyspace.js";
import { decodeRecord, withoutValues } from "./records.js";

const COUNT_OF_ONE = codecs.RangeResponse.encode({ count: 1 });
/** Between yields, so that a small range is answered at once. */
const SLICE_BYTES = 256 * 1024;

type Comparison = (a: KeyValue, b: KeyValue) => number;

const ascending: Record<number, Comparison> = {
  [SortTarget.KEY]: (a, b) => a.key.compare(b.key),
  [SortTarget.VERSION]: (a, b) => a.version - b.version,
  [SortTarget.CREATE]: (a, b) => a.create_revision - b.create_revision,
  [SortTarget.MOD]: (a, b) => a.mod_revision - b.mod_revision,
  [SortTarget.VALUE]: (a, b) => a.value.compare(b.value),
};

export function isFiltered(request: RangeRequest): boolean {
  const { min_mod_revision, max_mod_revision, min_create_revision, max_create_revision } = request;
  return min_mod_revision !== 0 || max_mod_revision !== 0 || min_create_revision !== 0 || max_create_revision !== 0;
}

export function isInKeyOrder(request: RangeRequest): boolean {
  return request.sort_target === SortTarget.KEY && request.sort_order !== SortOrder.DESCEND;
}

/** The body of a RangeResponse, as of `revision`, which the caller has resolved and keeps readable. */
export function* readRange(keys: Keyspace, request: RangeRequest, revision: number, budget: Budget): Sliced<Pieces> {
  if (budget.exhausted) return [];
  if (request.count_only) {
    return [
      codecs.RangeResponse.encode({ count: keys.counts.count(request.key, keys.reader.endOf(request), revision) }),
    ];
  }
  if (isFiltered(request) || !isInKeyOrder(request)) return yield* readSelection(keys, request, revision, budget);
  if (!isSingleKey(request) || revision < keys.progress.revision)
    return yield* readInOrder(keys, request, revision, budget);

  const record = keys.reader.get(request.key);
  if (!record) return [];
  const piece = request.keys_only ? withoutValues(record) : record;
  budget.spend(piece.length);
  return [piece, COUNT_OF_ONE];
}

export function limitOf(request: RangeRequest): number {
  return request.limit > 0 ? request.limit : Number.POSITIVE_INFINITY;
}

/** Pages go into the reply as SQLite joined them. */
function* readInOrder(keys: Keyspace, request: RangeRequest, revision: number, budget: Budget): Sliced<Pieces> {
  const body: Uint8Array[] = [];
  let returned = 0;
  let unyieldedBytes = 0;
  let next = request.key;
  for (const page of keys.reader.pages(request, revision, limitOf(request))) {
    const piece = request.keys_only ? withoutValues(page.joined) : page.joined;
    budget.spend(piece.length);
    if (budget.exhausted) return [];
    body.push(piece);
    returned += page.count;
    next = page.next;
    unyieldedBytes += page.joined.length;
    if (unyieldedBytes > SLICE_BYTES && returned < limitOf(request)) {
      unyieldedBytes = 0;
      yield;
    }
  }
  let left = 0;
  if (returned === limitOf(request)) {
    const end = keys.reader.endOf(request);
    left = keys.counts.count(request.key, end, revision) - returned;
    if (left > 0) keys.counts.remember(next, end, revision, left);
  }
  body.push(codecs.RangeResponse.encode({ count: returned + left, more: left > 0 }));
  return body;
}

/** Filters and sorts, holding little more than the records that will be returned. */
function* readSelection(keys: Keyspace, request: RangeRequest, revision: number, budget: Budget): Sliced<Pieces> {
  const limit = limitOf(request);
  const compare = ascending[request.sort_target] as Comparison;
  const direction = request.sort_order === SortOrder.DESCEND ? -1 : 1;
  const stripEarly = request.keys_only && request.sort_target !== SortTarget.VALUE;
  const kept: { record: Buffer; kv: KeyValue }[] = [];
  /** The last of the best `limit` so far. Whatever sorts after it is out. */
  let cutoff: KeyValue | undefined;
  const keepBest = (): void => {
    kept.sort((a, b) => direction * compare(a.kv, b.kv));
    for (const { record } of kept.splice(limit)) budget.spend(-record.length);
    cutoff = kept[limit - 1]?.kv;
  };

  const count = keys.counts.count(request.key, keys.reader.endOf(request), revision);
  let slices = 0;
  let passed = 0;
  // One more than the limit shows whether there are more.
  for (const page of keys.candidates.pages(request, revision, limit + 1)) {
    if (slices++ > 0) yield;
    for (const stored of page?.records ?? []) {
      const kv = decodeRecord(stored);
      if (!passesFilters(request, kv)) continue;
      passed++;
      if (cutoff && direction * compare(kv, cutoff) >= 0) continue;
      // A copy, so that one record does not keep its whole page in memory.
      const record = stripEarly ? withoutValues(stored) : Buffer.from(stored);
      budget.spend(record.length);
      kept.push({ record, kv: decodeRecord(record) });
    }
    if (kept.length >= 2 * limit || budget.exhausted) keepBest();
    if (budget.exhausted) return [];
  }
  keepBest();
  const joined = Buffer.concat(kept.map(({ record }) => record));
  return [
    request.keys_only ? withoutValues(joined) : joined,
    codecs.RangeResponse.encode({ count, more: passed > limit }),
  ];
}

function passesFilters(request: RangeRequest, kv: KeyValue): boolean {
  return (
    kv.mod_revision >= request.min_mod_revision &&
    kv.create_revision >= request.min_create_revision &&
    (request.max_mod_revision === 0 || kv.mod_revision <= request.max_mod_revision) &&
    (request.max_create_revision === 0 || kv.create_revision <= request.max_create_revision)
  );
}
