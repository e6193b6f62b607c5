import { type Database, isCorruption } from "../sqlite.js";

/** The version of the commands, of what they do, and of the view's schema. */
export const FORMAT = 1;

export class NewerFormat extends Error {
  constructor(what: string, format: number) {
    super(`${what} has format ${format}, and this release knows only format ${FORMAT}. Upgrade this node.`);
  }
}

/** The view does not hold what was written to it. */
export class ViewDamaged extends Error {}

export function isDamage(error: unknown): error is Error {
  return error instanceof ViewDamaged || isCorruption(error);
}

export const PAGE_BYTES = 4096;
const FILE_LAYOUT = `PRAGMA page_size = ${PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL;`;

const SCHEMA = `
  CREATE TABLE state (name TEXT PRIMARY KEY, checksum INTEGER, body BLOB) WITHOUT ROWID;

  -- One row for each change to a key, in order.
  CREATE TABLE history (
    id INTEGER PRIMARY KEY,
    rev INTEGER,
    base INTEGER,       -- id - base is etcd's sub-revision
    prev INTEGER,       -- the key's change before this one
    delta INTEGER,      -- 1 creates the key, 0 updates it, -1 deletes it
    milestone INTEGER,  -- set on every 32nd change of a key, so that an old read need not walk them all
    checksum INTEGER,
    key BLOB,
    record BLOB         -- see records.ts; NULL for a delete
  );
  CREATE INDEX history_by_rev ON history (rev);
  CREATE INDEX history_milestones ON history (key, rev) WHERE milestone;

  -- The last change of each key. A deleted key has version 0, and stays until it is compacted.
  CREATE TABLE keys (
    key BLOB PRIMARY KEY,
    id INTEGER,
    mod INTEGER,
    created INTEGER,
    version INTEGER,
    lease INTEGER,
    depth INTEGER,      -- the number of changes before the last one
    checksum INTEGER
  ) WITHOUT ROWID;
  CREATE INDEX keys_by_lease ON keys (lease, key) WHERE lease != 0;

  -- See counts.ts.
  CREATE TABLE spans (start BLOB PRIMARY KEY, live INTEGER, weight INTEGER) WITHOUT ROWID;
  INSERT INTO spans VALUES (x'', 0, 0);

  CREATE TABLE leases (id INTEGER PRIMARY KEY, ttl INTEGER, clock INTEGER, deadline INTEGER);
  CREATE INDEX leases_by_deadline ON leases (clock, deadline);

  -- Tokens that were in use for longer than the lifetime they were signed with.
  CREATE TABLE tokens (id BLOB PRIMARY KEY, until INTEGER) WITHOUT ROWID;
  CREATE INDEX tokens_by_until ON tokens (until);

  PRAGMA user_version = ${FORMAT};
`;

/** Makes an empty database a view, and checks that any other is one that this release can read. */
export function ensureSchema(db: Database): void {
  const format = db.pragma("user_version", { simple: true }) as number;
  if (format > FORMAT) throw new NewerFormat("The view", format);
  if (format === 0) db.exec(`${FILE_LAYOUT} BEGIN; ${SCHEMA} COMMIT;`);
}
