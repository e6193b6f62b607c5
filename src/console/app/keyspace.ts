// Reads keys for the browser. Each function costs a bounded number of small calls, however many keys there are.
import { type Bytes, endOf } from "./bytes.js";
import { call, GatewayError, session, stream } from "./gateway.js";

const PAGE_ROWS = 100;
const HISTORY_ROWS = 20;
const SEPARATOR = "/";

export interface Revision {
  readonly key: Bytes;
  readonly value: Bytes;
  readonly created: number;
  readonly modified: number;
  readonly version: number;
  /** In decimal. */
  readonly lease: string | undefined;
}

export interface Row {
  readonly key: Bytes;
  /** For a folder, the number of keys in it. */
  readonly keys?: number;
}

export interface Listing {
  readonly rows: readonly Row[];
  /** Where the next page starts, if there is one. */
  readonly next: Bytes | undefined;
  readonly total: number;
}

export interface History {
  readonly revisions: readonly Revision[];
  readonly endsAt: "creation" | "compaction" | "limit";
}

export interface Change extends Revision {
  readonly deleted: boolean;
}

type WireKeyValue = Partial<Record<"key" | "value" | "create_revision" | "mod_revision" | "version" | "lease", string>>;

function fromWire({ key = "", value = "", create_revision, mod_revision, version, lease }: WireKeyValue): Revision {
  const numbers = {
    created: Number(create_revision ?? 0),
    modified: Number(mod_revision),
    version: Number(version ?? 0),
  };
  return { key: atob(key), value: atob(value), lease, ...numbers };
}

async function range(
  key: Bytes,
  end: Bytes,
  options: object,
  signal: AbortSignal,
): Promise<{ kvs: Revision[]; count: number }> {
  const request = { key: btoa(key || "\0"), range_end: btoa(end), ...options };
  const { kvs = [], count = 0 } = await call<{ kvs?: WireKeyValue[]; count?: string }>("kv/range", request, signal);
  return { kvs: kvs.map(fromWire), count: Number(count) };
}

/** One page of the keys and folders directly under a prefix. A large folder is counted and stepped over. */
export async function list(prefix: Bytes, from: Bytes, signal: AbortSignal): Promise<Listing> {
  const end = endOf(prefix);
  const countIn = async (start: Bytes): Promise<number> =>
    (await range(start, endOf(start), { count_only: true }, signal)).count;
  const rows = new Map<Bytes, number | undefined>();
  let next: Bytes | undefined = from || prefix;
  while (next !== undefined && rows.size < PAGE_ROWS) {
    const { kvs, count } = await range(next, end, { keys_only: true, limit: PAGE_ROWS - rows.size }, signal);
    let last: Bytes = next;
    for (const { key } of kvs) {
      const cut = key.indexOf(SEPARATOR, prefix.length);
      last = cut < 0 ? key : key.slice(0, cut + 1);
      rows.set(last, cut < 0 ? undefined : (rows.get(last) ?? 0) + 1);
    }
    const endsInFolder = rows.get(last) !== undefined;
    if (count > kvs.length && endsInFolder) rows.set(last, await countIn(last));
    next = count <= kvs.length ? undefined : endsInFolder ? endOf(last) : `${last}\0`;
    if (next === end) next = undefined;
  }
  return { rows: [...rows].map(([key, keys]) => ({ key, keys })), next, total: await countIn(prefix) };
}

/** Gives a function that reads a key's values, newest first, from `revision` or from now. Reading again is cheap. */
export function historyReader(key: Bytes, revision: number): (signal: AbortSignal) => Promise<History> {
  let known: History | undefined;
  return async (signal) => {
    if (known && revision) return known;
    const [newest] = known ? (await range(key, "", { keys_only: true }, signal)).kvs : [];
    if (!known || newest?.modified !== known.revisions[0]?.modified) known = await readHistory(key, revision, signal);
    return known;
  };
}

async function readHistory(key: Bytes, revision: number, signal: AbortSignal): Promise<History> {
  const revisions: Revision[] = [];
  try {
    while (revisions.length < HISTORY_ROWS) {
      const last = revisions.at(-1);
      const [found] = (await range(key, "", { revision: last ? last.modified - 1 : revision }, signal)).kvs;
      if (found) revisions.push(found);
      if (!found || found.version === 1) return { revisions, endsAt: "creation" };
    }
    return { revisions, endsAt: "limit" };
  } catch (error) {
    if (error instanceof GatewayError && error.message.includes("compacted"))
      return { revisions, endsAt: "compaction" };
    throw error;
  }
}

/** Changes from now on. The first group is empty, and says that the watch has begun. */
export async function* watch(key: Bytes, end: Bytes, signal: AbortSignal): AsyncGenerator<Change[]> {
  type Reply = { canceled?: boolean; cancel_reason?: string; events?: { type?: string; kv: WireKeyValue }[] };
  const request = { create_request: { key: btoa(key || "\0"), range_end: btoa(end) } };
  for await (const replies of stream<Reply>("watch", request, signal)) {
    const ended = replies.find(({ canceled }) => canceled);
    if (ended)
      throw new Error(ended.cancel_reason?.replace(/^.*etcdserver: /, "") || "the watch fell behind a compaction");
    yield replies.flatMap(({ events = [] }) =>
      events.map(({ type, kv }) => ({ ...fromWire(kv), deleted: type === "DELETE" })),
    );
  }
  throw new Error("the node ended the watch");
}

/** Where the user's roles let it read: each is a key, or the start of a range. */
export async function readableRanges(signal: AbortSignal): Promise<{ key: Bytes; single: boolean }[]> {
  type Permission = { permType?: string; key?: string; range_end?: string };
  const { roles = [] } = await call<{ roles?: string[] }>("auth/user/get", { name: session()?.user }, signal);
  const replies = await Promise.all(
    roles.map((role) => call<{ perm?: Permission[] }>("auth/role/get", { role }, signal)),
  );
  return replies
    .flatMap(({ perm = [] }) => perm.filter(({ permType }) => permType !== "WRITE"))
    .map(({ key = "", range_end }) => ({ key: atob(key), single: !range_end }));
}
