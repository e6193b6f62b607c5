// An Overview in words, for `status`, `doctor` and the console. It also runs in a browser, so it imports only types.
import type { MemberOverview, Overview } from "./generated/messages.js";

const BYTE_UNITS = ["B", "kB", "MB", "GB", "TB"];

export interface Problem {
  readonly kind: "backend" | "members" | "alarm" | "history";
  readonly message: string;
  readonly remedy: string;
}

const ALARM_REMEDIES: Record<string, string> = {
  NOSPACE: "compact, delete keys or raise --quota-backend-bytes, and then run etcdctl alarm disarm",
  CORRUPT: "find the member that differs in the nodes' logs, replace it, and then run etcdctl alarm disarm",
};

/** What is wrong with the cluster at this moment. */
export function problemsIn({ current, members, alarms, jumped_to_revision: jumpedTo }: Overview): Problem[] {
  const problems: Problem[] = [];
  const add = (kind: Problem["kind"], message: string, remedy: string): void =>
    void problems.push({ kind, message, remedy });
  if (!current) add("backend", "the node cannot reach the backend, so this may be out of date", "see the node's log");
  if (members.length === 0) add("members", "no member is live", "start a node");
  for (const { name } of members.filter(({ silent }) => silent)) {
    add(
      "members",
      `member ${name} has stopped sending heartbeats`,
      "see its log, and whether it can reach the backend",
    );
  }
  for (const alarm of alarms)
    add("alarm", `the ${alarm} alarm is raised, and writes are refused`, ALARM_REMEDIES[alarm] ?? "");
  if (jumpedTo) {
    add(
      "history",
      `the backend may have lost history, so the revision jumped to ${jumpedTo}`,
      "look in the nodes' set-aside/ directories for the lost writes",
    );
  }
  return problems;
}

export function stateOf({ silent, leader }: MemberOverview): "silent" | "leader" | "live" {
  return silent ? "silent" : leader ? "leader" : "live";
}

export function count(number: number): string {
  return String(number).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function byteSize(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), BYTE_UNITS.length - 1);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${BYTE_UNITS[power]}`;
}
