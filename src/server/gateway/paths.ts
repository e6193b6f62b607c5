import type { MethodName } from "../../api/contract.js";

const LEASE_LOOKUPS = {
  revoke: "Lease.LeaseRevoke",
  timetolive: "Lease.LeaseTimeToLive",
  leases: "Lease.LeaseLeases",
} as const;

const GROUPS: Record<string, Record<string, MethodName>> = {
  "": { watch: "Watch.Watch" },
  "kv/": { range: "KV.Range", put: "KV.Put", deleterange: "KV.DeleteRange", txn: "KV.Txn", compaction: "KV.Compact" },
  "kv/lease/": LEASE_LOOKUPS,
  "lease/": { grant: "Lease.LeaseGrant", keepalive: "Lease.LeaseKeepAlive", ...LEASE_LOOKUPS },
  "cluster/member/": {
    add: "Cluster.MemberAdd",
    remove: "Cluster.MemberRemove",
    update: "Cluster.MemberUpdate",
    list: "Cluster.MemberList",
    promote: "Cluster.MemberPromote",
  },
  "maintenance/": {
    alarm: "Maintenance.Alarm",
    status: "Maintenance.Status",
    defragment: "Maintenance.Defragment",
    hash: "Maintenance.Hash",
    hashkv: "Maintenance.HashKV",
    snapshot: "Maintenance.Snapshot",
    "transfer-leadership": "Maintenance.MoveLeader",
    downgrade: "Maintenance.Downgrade",
  },
  "auth/": {
    enable: "Auth.AuthEnable",
    disable: "Auth.AuthDisable",
    status: "Auth.AuthStatus",
    authenticate: "Auth.Authenticate",
  },
  "auth/user/": {
    add: "Auth.UserAdd",
    get: "Auth.UserGet",
    list: "Auth.UserList",
    delete: "Auth.UserDelete",
    changepw: "Auth.UserChangePassword",
    grant: "Auth.UserGrantRole",
    revoke: "Auth.UserRevokeRole",
  },
  "auth/role/": {
    add: "Auth.RoleAdd",
    get: "Auth.RoleGet",
    list: "Auth.RoleList",
    delete: "Auth.RoleDelete",
    grant: "Auth.RoleGrantPermission",
    revoke: "Auth.RoleRevokePermission",
  },
  "raftless/": { overview: "Operator.Overview" },
  "lock/": { lock: "Lock.Lock", unlock: "Lock.Unlock" },
  "election/": {
    campaign: "Election.Campaign",
    proclaim: "Election.Proclaim",
    leader: "Election.Leader",
    observe: "Election.Observe",
    resign: "Election.Resign",
  },
};

export const GATEWAY_PREFIXES = ["/v3/", "/v3beta/"];

export const methodsByGatewayPath: ReadonlyMap<string, MethodName> = new Map(
  GATEWAY_PREFIXES.flatMap((prefix) =>
    Object.entries(GROUPS).flatMap(([group, methods]) =>
      Object.entries(methods).map(([name, method]) => [prefix + group + name, method] as const),
    ),
  ),
);
