import type { VNode } from "preact";
import { count } from "../../protocol/overview.js";
import type { Bytes } from "./bytes.js";
import { call } from "./gateway.js";
import { link, useLoaded, usePolled } from "./hooks.js";
import { Card, Failure, KeyLink, LeaseLink, Search } from "./parts.js";

/** etcd's API lists all leases or none, and a long list holds the node up. */
const MOST_TO_LIST = 20_000;
const ROWS_SHOWN = 50;
const REFRESH_MS = 3000;

interface Lease {
  readonly id: string;
  readonly secondsLeft: number;
  readonly ttlSeconds: number;
  readonly keys: readonly Bytes[];
}

async function readLease(id: string, withKeys: boolean, signal: AbortSignal): Promise<Lease> {
  type Reply = { TTL?: string; grantedTTL?: string; keys?: string[] };
  const {
    TTL = 0,
    grantedTTL = 0,
    keys = [],
  } = await call<Reply>("lease/timetolive", { ID: id, keys: withKeys }, signal);
  return { id, secondsLeft: Number(TTL), ttlSeconds: Number(grantedTTL), keys: keys.map((key) => atob(key)) };
}

/** The node lists them soonest first. */
async function soonestLeases(signal: AbortSignal): Promise<Lease[]> {
  const { leases = [] } = await call<{ leases?: { ID: string }[] }>("lease/leases", {}, signal);
  const read = await Promise.all(leases.slice(0, ROWS_SHOWN).map(({ ID }) => readLease(ID, false, signal)));
  return read.filter(({ secondsLeft }) => secondsLeft >= 0);
}

export function LeasesPage({ total, hexId }: { total: number; hexId: string }): VNode {
  const listable = total <= MOST_TO_LIST;
  const { value: leases, error } = usePolled(async (signal) => (listable ? soonestLeases(signal) : []), REFRESH_MS, [
    listable,
  ]);
  return (
    <>
      <Search label="Lease ID, in hex" value={hexId} to={(id) => link("leases", { id: id.trim() })} />
      <div class="split">
        <Card title="Soonest to expire" aside={<span class="quiet">{count(total)} in all</span>}>
          <Failure error={error} />
          {!listable && <p class="quiet">There are too many to list. Look one up by its ID, or through its key.</p>}
          {total === 0 && <p class="quiet">There is no lease.</p>}
          <ul>
            {leases?.map((lease) => (
              <li key={lease.id} class="row lease">
                <LeaseLink id={lease.id} />
                <TimeLeft lease={lease} />
              </li>
            ))}
          </ul>
        </Card>
        <div>{hexId && <LeaseKeys hexId={hexId} />}</div>
      </div>
    </>
  );
}

function LeaseKeys({ hexId }: { hexId: string }): VNode {
  const { value: lease, error } = useLoaded(
    async (signal) => {
      if (!/^[\da-f]{1,16}$/i.test(hexId)) throw new Error("A lease's ID is up to 16 hex digits.");
      const found = await readLease(String(BigInt.asIntN(64, BigInt(`0x${hexId}`))), true, signal);
      if (found.secondsLeft < 0) throw new Error("There is no such lease. It may have expired.");
      return found;
    },
    [hexId],
  );
  return (
    <Card title={<span class="code">{hexId}</span>} aside={lease && <TimeLeft lease={lease} />}>
      <Failure error={error} />
      <ul>
        {lease?.keys.slice(0, ROWS_SHOWN).map((key) => (
          <li key={key} class="change">
            <KeyLink bytes={key} />
          </li>
        ))}
      </ul>
      {lease && <p class="quiet">Keys on this lease: {count(lease.keys.length)}.</p>}
    </Card>
  );
}

function TimeLeft({ lease: { secondsLeft, ttlSeconds } }: { lease: Lease }): VNode {
  return (
    <span class="quiet time-left">
      {count(secondsLeft)} of {count(ttlSeconds)} s <progress value={secondsLeft} max={ttlSeconds} />
    </span>
  );
}
