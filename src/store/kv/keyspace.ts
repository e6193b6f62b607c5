import type { Progress } from "../../protocol/generated/messages.js";
import type { Database } from "../../sqlite.js";
import { Candidates } from "./candidates.js";
import { Changes } from "./changes.js";
import { Counts } from "./counts.js";
import { KeyReader } from "./key-reader.js";
import { KeyWriter } from "./key-writer.js";
import { Sweeper } from "./sweeper.js";

/** The keys and their history. */
export class Keyspace {
  readonly writer: KeyWriter;
  readonly reader: KeyReader;
  readonly candidates: Candidates;
  readonly counts: Counts;
  readonly changes: Changes;
  readonly sweeper: Sweeper;

  constructor(
    db: Database,
    readonly progress: Progress,
  ) {
    this.writer = new KeyWriter(db, progress);
    this.reader = new KeyReader(db, progress);
    this.candidates = new Candidates(db, this.reader);
    this.counts = new Counts(db, progress, this.writer);
    this.changes = new Changes(db, this.reader);
    this.sweeper = new Sweeper(db, progress, this.counts);
  }
}
