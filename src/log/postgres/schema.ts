// What the log keeps in the database. Nodes of different releases share these objects and may lack the right to
// replace them, so a routine whose behaviour changes needs a new name.
//
// The hot paths are PL/pgSQL because its plans are cached in the server's own process. That works behind a pooler,
// where prepared statements and session settings do not.
import { LOCK_TIMEOUT_MS } from "../sql/session.js";

export const TABLES = ["raftless_clusters", "raftless_entries", "raftless_chunks"];

/** Trimming leaves dead rows in bursts. Truncating a table would lock appends out, and they reuse the space anyway. */
const VACUUM = ["", "toast."]
  .flatMap((part) => [
    `${part}autovacuum_vacuum_scale_factor = 0`,
    `${part}autovacuum_vacuum_threshold = 50`,
    `${part}autovacuum_vacuum_cost_limit = 2000`,
    `${part}vacuum_truncate = false`,
  ])
  .join(", ");

/** A plan that is cached while the log is short must still suit it when it is long. */
const BY_INDEX = `SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off
  SET enable_sort = off`;

/** Takes the lock on a cluster's log until the end of the transaction. `name` is an SQL expression. */
export const appendLock = (name: string): string =>
  `pg_advisory_xact_lock('raftless_entries'::regclass::oid::integer, hashtext(${name}))`;

export const CREATE_SCHEMA = `
CREATE TABLE raftless_clusters (name text COLLATE "C" PRIMARY KEY, floor bigint NOT NULL DEFAULT 0);

-- The head is the last entry, which trimming always keeps. No row is ever updated by an append.
CREATE TABLE raftless_entries (
  pos bigint, time_ms bigint NOT NULL, cluster text COLLATE "C", tag text NOT NULL, payload bytea NOT NULL,
  PRIMARY KEY (cluster, pos)
) WITH (toast_tuple_target = 8160, ${VACUUM});

CREATE TABLE raftless_chunks (
  cluster text COLLATE "C", checkpoint text COLLATE "C", part integer, payload bytea NOT NULL,
  PRIMARY KEY (cluster, checkpoint, part)
) WITH (${VACUUM});

-- Not compressed: that would run while the append lock is held.
ALTER TABLE raftless_entries ALTER payload SET STORAGE EXTERNAL;
ALTER TABLE raftless_chunks ALTER payload SET STORAGE EXTERNAL;

-- This reads a file. Being immutable, it does so once for each server process.
CREATE FUNCTION raftless_system_identifier() RETURNS text LANGUAGE sql IMMUTABLE
  AS 'SELECT system_identifier::text FROM pg_control_system()';

-- Makes the current transaction durable, whatever the role's defaults are.
CREATE FUNCTION raftless_begin_write() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  ignored text;
BEGIN
  IF current_setting('fsync') = 'off' THEN
    RAISE 'fsync is off, so commits would not survive a power cut';
  END IF;
  IF current_setting('synchronous_commit') NOT IN ('on', 'remote_apply') THEN
    ignored := set_config('synchronous_commit', 'on', true);
  END IF;
  -- Only a warning tells of a cancelled wait for a standby.
  ignored := set_config('client_min_messages', 'warning', true);
  ignored := set_config('lock_timeout', '${LOCK_TIMEOUT_MS}', true);
  RETURN true;
END $$;

-- Judges a cursor, or none if seen_pos is null. The status is "VERDICT SYNCHRONOUS IDENTITY".
CREATE FUNCTION raftless_locate(cluster_name text, seen_pos bigint, seen_tag text, OUT head bigint, OUT status text)
LANGUAGE plpgsql STABLE AS $$
DECLARE
  lowest bigint;
  stored_tag text;
BEGIN
  IF current_setting('transaction_read_only') = 'on' THEN
    RAISE read_only_sql_transaction USING MESSAGE = 'this server is not a writable primary';
  END IF;
  -- A dump restores keys after rows. Until then, the log would look shorter than it is.
  IF to_regclass('raftless_entries_pkey') IS NULL THEN
    RAISE undefined_table USING MESSAGE = 'raftless_entries or its primary key is missing; is a restore under way?';
  END IF;
  SELECT c.floor, coalesce(e.pos, 0), e.tag INTO lowest, head, stored_tag
    FROM raftless_clusters c
    LEFT JOIN (SELECT pos, tag FROM raftless_entries WHERE cluster = cluster_name ORDER BY pos DESC LIMIT 1) e ON true
    WHERE c.name = cluster_name;
  IF NOT FOUND THEN
    RAISE 'the database no longer holds cluster "%"', cluster_name;
  END IF;
  IF seen_pos <> head THEN
    SELECT tag INTO stored_tag FROM raftless_entries WHERE cluster = cluster_name AND pos = seen_pos;
  END IF;
  status := CASE
      WHEN seen_pos < lowest THEN 'trimmed'
      WHEN seen_pos > 0 AND stored_tag IS DISTINCT FROM seen_tag THEN 'history-lost'
      ELSE 'ok' END
    || ' ' || (current_setting('synchronous_standby_names') <> '')::text
    -- The WAL file's name has the timeline at once. The control file has it only after a checkpoint.
    || ' ' || raftless_system_identifier() || '/' || left(pg_walfile_name(pg_current_wal_lsn()), 8)
    || '/' || 'raftless_entries'::regclass::oid::text;
END $$;

-- A row with the status and the head, and then the entries. Being stable, it sees one snapshot.
CREATE FUNCTION raftless_read(cluster_name text, seen_pos bigint, seen_tag text, max_bytes bigint)
RETURNS TABLE (status text, pos bigint, time_ms bigint, tag text, payload bytea)
LANGUAGE plpgsql STABLE ${BY_INDEX} AS $$
DECLARE
  located record := raftless_locate(cluster_name, seen_pos, seen_tag);
  bytes bigint := 0;
BEGIN
  status := located.status;
  pos := located.head;
  RETURN NEXT;
  IF pos = seen_pos OR status NOT LIKE 'ok %' THEN
    RETURN;
  END IF;
  status := NULL;
  FOR pos, time_ms, tag, payload IN
    SELECT e.pos, e.time_ms, e.tag, e.payload FROM raftless_entries e
      WHERE e.cluster = cluster_name AND e.pos > seen_pos ORDER BY e.pos
  LOOP
    bytes := bytes + octet_length(payload);
    EXIT WHEN bytes > max_bytes AND pos > seen_pos + 1;
    RETURN NEXT;
  END LOOP;
END $$;

CREATE FUNCTION raftless_insert(cluster_name text, seen_pos bigint, seen_tag text, new_tag text, new_payload bytea,
  OUT status text, OUT pos bigint, OUT time_ms bigint)
LANGUAGE plpgsql ${BY_INDEX} AS $$
DECLARE
  located record;
BEGIN
  -- Released once the commit is visible, so positions have no gaps and appear in order.
  PERFORM ${appendLock("cluster_name")};
  located := raftless_locate(cluster_name, seen_pos, seen_tag);
  status := located.status;
  IF status LIKE 'ok %' THEN
    pos := located.head + 1;
    time_ms := floor(date_part('epoch', clock_timestamp()) * 1000);
    INSERT INTO raftless_entries VALUES (pos, time_ms, cluster_name, new_tag, new_payload);
  END IF;
END $$;

-- A procedure, so that it can commit. A plain statement with parameters commits only when the client's next
-- message arrives, and a node that was cut off just before that would keep the lock.
CREATE PROCEDURE raftless_append(cluster_name text, seen_pos bigint, seen_tag text, new_tag text, new_payload bytea,
  INOUT status text, INOUT pos bigint, INOUT time_ms bigint)
LANGUAGE plpgsql AS $$
DECLARE
  inserted record;
BEGIN
  -- The head must be read from a snapshot that is taken after the lock.
  IF current_setting('transaction_isolation') <> 'read committed' THEN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
  END IF;
  IF raftless_begin_write() THEN
    inserted := raftless_insert(cluster_name, seen_pos, seen_tag, new_tag, new_payload);
  END IF;
  status := inserted.status;
  pos := inserted.pos;
  time_ms := inserted.time_ms;
  COMMIT;
END $$;`;
