import type { VNode } from "preact";
import type { MemberOverview, Overview } from "../../protocol/generated/messages.js";
import { byteSize, count, stateOf } from "../../protocol/overview.js";
import { Chart, type Line } from "./chart.js";
import { Card } from "./parts.js";
import type { Sample } from "./samples.js";

const REQUESTS: Line[] = [
  { label: "Reads", of: "reads", color: "--blue" },
  { label: "Writes", of: "writes", color: "--amber" },
  { label: "Failed", of: "failures", color: "--red" },
];
const LATENCY: Line[] = [
  { label: "Median", of: "medianMs", color: "--blue" },
  { label: "p99", of: "p99Ms", color: "--amber" },
];
const LAG: Line[] = [
  { label: "Entries to apply", of: "lagEntries", color: "--blue" },
  { label: "Writes waiting", of: "pending", color: "--amber" },
];

export function ClusterPage({
  overview,
  node,
  samples,
}: {
  overview: Overview;
  node: string;
  samples: readonly Sample[];
}): VNode {
  const { members, compact_revision: compacted, quota_bytes: quota } = overview;
  const zones = [...new Set(members.map(({ zone }) => zone))];
  const name = members.find(({ id }) => id === node)?.name ?? node;
  return (
    <>
      <dl class="figures">
        <Figure
          name="Revision"
          value={count(overview.revision)}
          note={compacted ? `compacted at ${count(compacted)}` : "never compacted"}
        />
        <Figure name="Keys" value={count(overview.keys)} />
        <Figure name="Leases" value={count(overview.leases)} />
        <Figure
          name="Size"
          value={byteSize(overview.size_in_use_bytes)}
          note={quota ? `of ${byteSize(quota)}` : "no quota"}
        />
      </dl>
      <h1>Members</h1>
      <div class="grid">
        {zones.map((zone) => (
          <Card key={zone} title={zone ? `Zone ${zone}` : "No zone"}>
            <ul>
              {members
                .filter((member) => member.zone === zone)
                .map((member) => (
                  <Member key={member.id} member={member} />
                ))}
            </ul>
          </Card>
        ))}
      </div>
      <h1>On {name}</h1>
      <div class="grid">
        <Chart title="Requests" unit="per second" lines={REQUESTS} samples={samples} />
        <Chart title="Latency" unit="milliseconds" lines={LATENCY} samples={samples} />
        <Chart title="Lag" unit="behind the log" lines={LAG} samples={samples} />
      </div>
    </>
  );
}

function Figure({ name, value, note }: { name: string; value: string; note?: string }): VNode {
  return (
    <div class="card">
      <dt>{name}</dt>
      <dd>{value}</dd>
      {note && <dd class="quiet">{note}</dd>}
    </div>
  );
}

function Member({ member }: { member: MemberOverview }): VNode {
  return (
    <li class="member">
      <div class="row">
        <strong>{member.name}</strong>
        <span class={`badge ${stateOf(member)}`}>{stateOf(member)}</span>
      </div>
      <div class="row quiet">
        <span class="code">{member.client_urls.join(" ")}</span>
        <span>lag {count(member.lag_entries)}</span>
      </div>
    </li>
  );
}
