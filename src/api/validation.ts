// What can be said of a KV request without looking at the store.
import { errors } from "../protocol/errors.js";
import {
  type PutRequest,
  type RangeRequest,
  type RequestOp,
  SortOrder,
  SortTarget,
  type TxnRequest,
} from "../protocol/generated/messages.js";
import { IntervalTree } from "../store/kv/interval-tree.js";
import { type Interval, isOpenEnded, toHex, toInterval } from "../store/kv/key-range.js";

/** Nesting lets a txn hold far more than `--max-txn-ops` in all. It may hold this many times as much. */
const NESTED_OPS_FACTOR = 32;

export function validateKey({ key }: { key: Buffer }): void {
  if (key.length === 0) throw errors.emptyKey;
}

export function validateRange(request: RangeRequest): void {
  validateKey(request);
  const { sort_order: order, sort_target: target } = request;
  if (order < 0 || order > SortOrder.DESCEND || target < 0 || target > SortTarget.VALUE) throw errors.invalidSortOption;
}

export function validatePut(request: PutRequest): void {
  validateKey(request);
  if (request.ignore_value && request.value.length > 0) throw errors.valueProvided;
  if (request.ignore_lease && request.lease !== 0n) throw errors.leaseProvided;
}

export function validateTxn(txn: TxnRequest, maxOps: number): void {
  if (validateParts(txn, maxOps) > NESTED_OPS_FACTOR * maxOps) throw errors.tooManyOps;
  for (const branch of [txn.success, txn.failure]) {
    if (branch.length > 1 || branch[0]?.request_txn) writesOf(branch);
  }
}

/** Returns the number of compares and operations, at any depth. */
function validateParts(txn: TxnRequest, maxOps: number): number {
  const ops = Math.max(txn.compare.length, txn.success.length, txn.failure.length);
  if (ops > maxOps) throw errors.tooManyOps;
  txn.compare.forEach(validateKey);
  let total = txn.compare.length + txn.success.length + txn.failure.length;
  for (const step of [...txn.success, ...txn.failure]) {
    if (step.request_range) validateRange(step.request_range);
    else if (step.request_put) validatePut(step.request_put);
    else if (step.request_delete_range) validateKey(step.request_delete_range);
    else if (step.request_txn) total += validateParts(step.request_txn, maxOps - ops);
    else throw errors.keyNotFound;
  }
  return total;
}

interface Writes {
  /** Keys, in hex. */
  readonly puts: Set<string>;
  readonly deletes: Interval[];
}

/** All that a branch may write. Throws if it could put a key twice, or put one that it deletes. */
function writesOf(branch: readonly RequestOp[]): Writes {
  const writes: Writes = { puts: new Set(), deletes: [] };
  const deleted = new IntervalTree<true>();
  const addDelete = (interval: Interval): void => {
    writes.deletes.push(interval);
    deleted.add(interval, true);
  };
  const addPut = (key: string): void => {
    if (writes.puts.has(key) || deleted.covers(key)) throw errors.duplicateKey;
    writes.puts.add(key);
  };
  // The order is etcd's, and so are its two gaps: open-ended deletes, and deletes in a later nested txn.
  for (const { request_delete_range: range } of branch) if (range && !isOpenEnded(range)) addDelete(toInterval(range));
  for (const { request_txn: nested } of branch) {
    if (!nested) continue;
    const success = writesOf(nested.success);
    const failure = writesOf(nested.failure);
    new Set([...success.puts, ...failure.puts]).forEach(addPut);
    [...success.deletes, ...failure.deletes].forEach(addDelete);
  }
  for (const { request_put: put } of branch) if (put) addPut(toHex(put.key));
  return writes;
}
