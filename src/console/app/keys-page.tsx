import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { byteSize, count } from "../../protocol/overview.js";
import { type Bytes, endOf, fromText, toText } from "./bytes.js";
import { GatewayError } from "./gateway.js";
import { link, useFollowed, useLoaded, usePolled } from "./hooks.js";
import { type Change, historyReader, list, type Revision, readableRanges, watch } from "./keyspace.js";
import { POLL_MS } from "./monitor.js";
import { Card, Failure, KeyLink, LeaseLink, Search, Value } from "./parts.js";

const CHANGES_SHOWN = 50;
const PREVIEW_BYTES = 200;

const HISTORY_ENDS = { creation: "The key was created here.", compaction: "Older revisions have been compacted." };

export function KeysPage({ parameters }: { parameters: URLSearchParams }): VNode {
  const [prefix = "", from = "", key = "", at = ""] = ["prefix", "from", "key", "at"].map(
    (name) => parameters.get(name) ?? "",
  );
  const place = { prefix, from };
  return (
    <>
      <Search
        label="Key prefix"
        value={toText(prefix)}
        to={(text) => link("keys", { prefix: text === toText(prefix) ? prefix : fromText(text) })}
      />
      <div class="split">
        <Browser {...place} selected={key} />
        <div>
          {key && (
            <KeyHistory
              bytes={key}
              at={Number(at)}
              older={(revision) => link("keys", { ...place, key, at: String(revision) })}
            />
          )}
          <Watch key={key || prefix} start={key || prefix} end={key ? "" : endOf(prefix)} />
        </div>
      </div>
    </>
  );
}

function Browser({ prefix, from, selected }: { prefix: Bytes; from: Bytes; selected: Bytes }): VNode {
  const { value: listing, error } = useLoaded((signal) => list(prefix, from, signal), [prefix, from]);
  const parts = prefix.match(/[^/]*\/|[^/]+/g) ?? [];
  const trail = (
    <span class="trail">
      <a href={link("keys")}>All keys</a>
      {parts.map((part, index) => {
        const upToHere = parts.slice(0, index + 1).join("");
        return (
          <a key={upToHere} class="code" href={link("keys", { prefix: upToHere })}>
            {toText(part)}
          </a>
        );
      })}
    </span>
  );
  return (
    <Card title={trail} aside={listing && <span class="quiet">{count(listing.total)} in all</span>}>
      {error instanceof GatewayError && error.denied ? <Readable /> : <Failure error={error} />}
      {listing?.total === 0 && <p class="quiet">No key has this prefix.</p>}
      <ul class="list">
        {listing?.rows.map(({ key, keys }) => (
          <li key={key}>
            <a
              class="row"
              href={link("keys", keys === undefined ? { prefix, from, key } : { prefix: key })}
              aria-current={key === selected}
            >
              <span class="code">{toText(key.slice(prefix.lastIndexOf("/") + 1) || key)}</span>
              {keys !== undefined && <span class="badge">{count(keys)}</span>}
            </a>
          </li>
        ))}
      </ul>
      {listing?.next !== undefined && (
        <a class="button" href={link("keys", { prefix, from: listing.next })}>
          Next page
        </a>
      )}
    </Card>
  );
}

function Readable(): VNode {
  const { value: ranges, error } = useLoaded(readableRanges, []);
  return (
    <>
      <p class="quiet">You may not read all of these keys. {ranges?.length ? "Your roles let you read:" : ""}</p>
      <Failure error={error} />
      <ul class="list">
        {ranges?.map(({ key, single }) => (
          <li key={key}>
            <a class="row code" href={link("keys", single ? { key } : { prefix: key })}>
              {toText(key)}
            </a>
          </li>
        ))}
      </ul>
    </>
  );
}

function KeyHistory({ bytes, at, older }: { bytes: Bytes; at: number; older: (revision: number) => string }): VNode {
  const { value, error } = usePolled(historyReader(bytes, at), POLL_MS, [bytes, at]);
  const oldest = value?.revisions.at(-1);
  return (
    <Card title={<span class="code">{toText(bytes)}</span>}>
      <Failure error={error} />
      {value?.revisions.map((revision, index) => (
        <Version key={revision.modified} revision={revision} open={index === 0} />
      ))}
      {value?.endsAt === "limit" && oldest && (
        <a class="button" href={older(oldest.modified - 1)}>
          Older
        </a>
      )}
      {value && value.endsAt !== "limit" && (
        <p class="quiet">
          {oldest || value.endsAt === "compaction" ? HISTORY_ENDS[value.endsAt] : "There is no such key."}
        </p>
      )}
    </Card>
  );
}

function Version({
  revision: { modified, version, value, lease },
  open,
}: {
  revision: Revision;
  open: boolean;
}): VNode {
  return (
    <details open={open}>
      <summary>
        Revision {count(modified)}{" "}
        <span class="quiet">
          version {count(version)} · {byteSize(value.length)}
        </span>
      </summary>
      {lease && (
        <p class="quiet">
          On lease <LeaseLink id={lease} />
        </p>
      )}
      <Value bytes={value} />
    </details>
  );
}

/** Off until it is asked for: a busy prefix costs the node as much as any other watcher of it. */
function Watch({ start, end }: { start: Bytes; end: Bytes }): VNode {
  const [on, setOn] = useState(false);
  const { value: changes, error } = useFollowed<Change[]>(
    async (show, signal) => {
      let newest: Change[] = [];
      for await (const group of on ? watch(start, end, signal) : []) {
        newest = [...group.slice(-CHANGES_SHOWN).reverse(), ...newest].slice(0, CHANGES_SHOWN);
        show(newest);
      }
    },
    [on],
  );
  const toggle = (
    <button type="button" onClick={() => setOn(!on)}>
      {on ? "Stop" : "Watch"}
    </button>
  );
  return (
    <Card title="Live changes" aside={toggle}>
      <Failure error={error} />
      {!error && !changes?.length && (
        <p class="quiet">
          {changes
            ? "Watching. Nothing has changed yet."
            : `Watch to see ${end ? "the keys under this prefix" : "this key"} change.`}
        </p>
      )}
      <ul>
        {changes?.map(({ key, modified, deleted, value }) => (
          <li key={`${modified} ${key}`} class="change">
            <div class="row">
              <KeyLink bytes={key} />
              <span class={`badge ${deleted ? "silent" : "live"}`}>
                {deleted ? "deleted" : "put"} at {count(modified)}
              </span>
            </div>
            <div class="code quiet preview">{toText(value.slice(0, PREVIEW_BYTES), true)}</div>
          </li>
        ))}
      </ul>
    </Card>
  );
}
