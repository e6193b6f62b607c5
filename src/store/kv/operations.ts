// Put, DeleteRange and Txn. Each is checked in full before it changes anything, so nothing is ever undone.
import { codecs } from "../../protocol/codec.js";
import { errors } from "../../protocol/errors.js";
import type { DeleteRangeRequest, PutRequest, RequestOp, TxnRequest } from "../../protocol/generated/messages.js";
import { asField, type Pieces } from "../../protocol/pieces.js";
import type { Leases } from "../leases.js";
import type { Budget, Sliced } from "../reply.js";
import { holds } from "./compare.js";
import { IntervalTree } from "./interval-tree.js";
import { toHex, toInterval } from "./key-range.js";
import type { Keyspace } from "./keyspace.js";
import { readRange } from "./range.js";
import { decodeRecord, moveToField3 } from "./records.js";

const NOTHING: Pieces = [];
const SUCCEEDED = codecs.TxnResponse.encode({ succeeded: true });
const EMPTY_HEADER = codecs.TxnResponse.encode({ header: {} });
const RESPONSES_FIELD = 3;
const ResponseField = { range: 1, put: 2, deleteRange: 3, txn: 4 } as const;

/** The way through a txn that its compares chose. */
export interface Path {
  readonly succeeded: boolean;
  readonly steps: readonly RequestOp[];
  /** For each nested txn among the steps, in order. */
  readonly nested: readonly Path[];
}

export class Operations {
  /** The response to a plain put in a txn, which is the same for all puts of a revision. */
  #plainPut = { revision: 0, response: NOTHING };

  constructor(
    private readonly keys: Keyspace,
    private readonly leases: Leases,
  ) {}

  checkPut(request: PutRequest, deletedBefore?: IntervalTree<true>): void {
    if (request.lease !== 0n && !this.leases.exists(request.lease)) throw errors.leaseNotFound;
    if (!request.ignore_value && !request.ignore_lease) return;
    const gone = !this.keys.reader.numbersOf(request.key) || deletedBefore?.covers(toHex(request.key));
    if (gone) throw errors.keyNotFound;
  }

  put(request: PutRequest, budget: Budget): Pieces {
    const wantsPrevious = request.prev_kv && !budget.exhausted;
    const keepsSomething = request.ignore_value || request.ignore_lease;
    const previous = wantsPrevious || keepsSomething ? this.keys.reader.get(request.key) : undefined;
    const kept = previous && keepsSomething ? decodeRecord(previous) : request;
    const { value } = request.ignore_value ? kept : request;
    const { lease } = request.ignore_lease ? kept : request;
    this.keys.writer.put(request.key, value, lease);
    if (!wantsPrevious || !previous) return NOTHING;
    budget.spend(previous.length);
    return [previous];
  }

  deleteRange(request: DeleteRangeRequest, budget: Budget): Pieces {
    const previous: Buffer[] = [];
    if (request.prev_kv && !budget.exhausted) {
      for (const page of this.keys.reader.pages(request, this.keys.progress.revision)) {
        budget.spend(page.joined.length);
        if (budget.exhausted) break;
        page.records.forEach(moveToField3);
        previous.push(page.joined);
      }
    }
    const deleted = this.keys.writer.deleteRange(request.key, this.keys.reader.endOf(request));
    return [codecs.DeleteRangeResponse.encode({ deleted }), ...previous];
  }

  /** Evaluates every compare on the way, nested ones too, and checks that the chosen operations can run. */
  choosePath(txn: TxnRequest, deletedBefore = new IntervalTree<true>()): Path {
    const succeeded = txn.compare.every((compare) => holds(this.keys, compare));
    const steps = succeeded ? txn.success : txn.failure;
    const nested: Path[] = [];
    for (const step of steps) {
      if (step.request_put) this.checkPut(step.request_put, deletedBefore);
      else if (step.request_range) this.#checkRevision(step.request_range.revision);
      else if (step.request_delete_range) deletedBefore.add(toInterval(step.request_delete_range), true);
      else if (step.request_txn) nested.push(this.choosePath(step.request_txn, deletedBefore));
    }
    return { succeeded, steps, nested };
  }

  /** The body of a TxnResponse. Others may write between the slices of a read-only txn, so it names `frozenAt`. */
  *follow(path: Path, budget: Budget, frozenAt?: number): Sliced<Pieces> {
    const body: Uint8Array[] = path.succeeded ? [SUCCEEDED] : [];
    let nestedSeen = 0;
    for (const step of path.steps) {
      let response = NOTHING;
      if (step.request_put) {
        response = this.#putResponse(this.put(step.request_put, budget));
      } else if (step.request_delete_range) {
        const deletion = this.deleteRange(step.request_delete_range, budget);
        response = responseOp(ResponseField.deleteRange, this.keys.progress.revision, deletion);
      } else if (step.request_range) {
        const now = frozenAt ?? this.keys.progress.revision;
        const revision = step.request_range.revision > 0 ? step.request_range.revision : now;
        response = responseOp(
          ResponseField.range,
          now,
          yield* readRange(this.keys, step.request_range, revision, budget),
        );
      } else if (step.request_txn) {
        const inner = yield* this.follow(path.nested[nestedSeen++] as Path, budget);
        response = asField(RESPONSES_FIELD, asField(ResponseField.txn, [EMPTY_HEADER, ...inner]));
      }
      for (const piece of response) body.push(piece);
    }
    return body;
  }

  #checkRevision(revision: number): void {
    this.keys.reader.resolveRevision(revision);
    // Unlike a Range on its own, one in a txn takes a negative revision for a compacted one.
    if (revision < 0 && revision < this.keys.progress.compact_revision) throw errors.compacted;
  }

  #putResponse(body: Pieces): Pieces {
    const { revision } = this.keys.progress;
    if (body !== NOTHING) return responseOp(ResponseField.put, revision, body);
    if (this.#plainPut.revision !== revision) {
      this.#plainPut = { revision, response: [Buffer.concat(responseOp(ResponseField.put, revision, NOTHING))] };
    }
    return this.#plainPut.response;
  }
}

function responseOp(field: number, revision: number, body: Pieces): Pieces {
  return asField(RESPONSES_FIELD, asField(field, [codecs.PutResponse.encode({ header: { revision } }), ...body]));
}

export function hasPut(txn: TxnRequest): boolean {
  const puts = (step: RequestOp): boolean => (step.request_txn ? hasPut(step.request_txn) : Boolean(step.request_put));
  return txn.success.some(puts) || txn.failure.some(puts);
}
