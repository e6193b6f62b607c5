// The only module that knows the SQLite driver. The view and the embedded log both build on it.
import Driver from "better-sqlite3";

export type Database = Driver.Database;
export type Statement<Row = unknown> = Driver.Statement<unknown[], Row>;

export function openDatabase(path: string, options: { readonly?: boolean; busyTimeoutMs?: number } = {}): Database {
  return new Driver(path, { readonly: options.readonly ?? false, timeout: options.busyTimeoutMs ?? 0 });
}

/** A LIMIT that is a parameter. With a bare one, SQLite compiles the whole statement again at every call. */
export function limitBy(parameter: string): string {
  return `LIMIT +${parameter}`;
}

/** Whether `error` is SQLite's, of the given family. */
export function isSqliteError(
  error: unknown,
  family: `SQLITE_${"BUSY" | "CORRUPT" | "NOTADB" | "IOERR" | "FULL"}`,
): boolean {
  return error instanceof Driver.SqliteError && error.code.startsWith(family);
}

export function isCorruption(error: unknown): boolean {
  return isSqliteError(error, "SQLITE_CORRUPT") || isSqliteError(error, "SQLITE_NOTADB");
}

/** The smallest write there is. It changes nothing. */
export function rewriteHeader(db: Database): void {
  db.pragma(`user_version = ${db.pragma("user_version", { simple: true })}`);
}
