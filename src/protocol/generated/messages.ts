// Generated from proto/ by `npm run generate`. Do not edit.

export interface AuthEnableRequest {
}

export interface AuthEnableResponse {
  header: ResponseHeader | null;
}

export interface AuthDisableRequest {
}

export interface AuthDisableResponse {
  header: ResponseHeader | null;
}

export interface AuthStatusRequest {
}

export interface AuthStatusResponse {
  header: ResponseHeader | null;
  enabled: boolean;
  authRevision: number;
}

export interface AuthenticateRequest {
  name: string;
  password: string;
}

export interface AuthenticateResponse {
  header: ResponseHeader | null;
  token: string;
}

export interface AuthUserAddRequest {
  name: string;
  password: string;
  options: UserAddOptions | null;
  hashedPassword: string;
}

export interface AuthUserAddResponse {
  header: ResponseHeader | null;
}

export interface AuthUserGetRequest {
  name: string;
}

export interface AuthUserGetResponse {
  header: ResponseHeader | null;
  roles: string[];
}

export interface AuthUserListRequest {
}

export interface AuthUserListResponse {
  header: ResponseHeader | null;
  users: string[];
}

export interface AuthUserDeleteRequest {
  name: string;
}

export interface AuthUserDeleteResponse {
  header: ResponseHeader | null;
}

export interface AuthUserChangePasswordRequest {
  name: string;
  password: string;
  hashedPassword: string;
}

export interface AuthUserChangePasswordResponse {
  header: ResponseHeader | null;
}

export interface AuthUserGrantRoleRequest {
  user: string;
  role: string;
}

export interface AuthUserGrantRoleResponse {
  header: ResponseHeader | null;
}

export interface AuthUserRevokeRoleRequest {
  name: string;
  role: string;
}

export interface AuthUserRevokeRoleResponse {
  header: ResponseHeader | null;
}

export interface AuthRoleAddRequest {
  name: string;
}

export interface AuthRoleAddResponse {
  header: ResponseHeader | null;
}

export interface AuthRoleGetRequest {
  role: string;
}

export interface AuthRoleGetResponse {
  header: ResponseHeader | null;
  perm: Permission[];
}

export interface AuthRoleListRequest {
}

export interface AuthRoleListResponse {
  header: ResponseHeader | null;
  roles: string[];
}

export interface AuthRoleDeleteRequest {
  role: string;
}

export interface AuthRoleDeleteResponse {
  header: ResponseHeader | null;
}

export interface AuthRoleGrantPermissionRequest {
  name: string;
  perm: Permission | null;
}

export interface AuthRoleGrantPermissionResponse {
  header: ResponseHeader | null;
}

export interface AuthRoleRevokePermissionRequest {
  role: string;
  key: Buffer;
  range_end: Buffer;
}

export interface AuthRoleRevokePermissionResponse {
  header: ResponseHeader | null;
}

export interface ResponseHeader {
  cluster_id: bigint;
  member_id: bigint;
  revision: number;
  raft_term: number;
}

export interface Member {
  ID: bigint;
  name: string;
  peerURLs: string[];
  clientURLs: string[];
  isLearner: boolean;
}

export interface MemberAddRequest {
  peerURLs: string[];
  isLearner: boolean;
}

export interface MemberAddResponse {
  header: ResponseHeader | null;
  member: Member | null;
  members: Member[];
}

export interface MemberRemoveRequest {
  ID: bigint;
}

export interface MemberRemoveResponse {
  header: ResponseHeader | null;
  members: Member[];
}

export interface MemberUpdateRequest {
  ID: bigint;
  peerURLs: string[];
}

export interface MemberUpdateResponse {
  header: ResponseHeader | null;
  members: Member[];
}

export interface MemberListRequest {
  linearizable: boolean;
}

export interface MemberListResponse {
  header: ResponseHeader | null;
  members: Member[];
}

export interface MemberPromoteRequest {
  ID: bigint;
}

export interface MemberPromoteResponse {
  header: ResponseHeader | null;
  members: Member[];
}

export interface RangeRequest {
  key: Buffer;
  range_end: Buffer;
  limit: number;
  revision: number;
  sort_order: number;
  sort_target: number;
  serializable: boolean;
  keys_only: boolean;
  count_only: boolean;
  min_mod_revision: number;
  max_mod_revision: number;
  min_create_revision: number;
  max_create_revision: number;
}

export interface RangeResponse {
  header: ResponseHeader | null;
  kvs: KeyValue[];
  more: boolean;
  count: number;
}

export interface RangeStreamResponse {
  range_response: RangeResponse | null;
}

export interface PutRequest {
  key: Buffer;
  value: Buffer;
  lease: bigint;
  prev_kv: boolean;
  ignore_value: boolean;
  ignore_lease: boolean;
}

export interface PutResponse {
  header: ResponseHeader | null;
  prev_kv: KeyValue | null;
}

export interface DeleteRangeRequest {
  key: Buffer;
  range_end: Buffer;
  prev_kv: boolean;
}

export interface DeleteRangeResponse {
  header: ResponseHeader | null;
  deleted: number;
  prev_kvs: KeyValue[];
}

export interface RequestOp {
  request_range: RangeRequest | null;
  request_put: PutRequest | null;
  request_delete_range: DeleteRangeRequest | null;
  request_txn: TxnRequest | null;
  request?: "request_range" | "request_put" | "request_delete_range" | "request_txn";
}

export interface ResponseOp {
  response_range: RangeResponse | null;
  response_put: PutResponse | null;
  response_delete_range: DeleteRangeResponse | null;
  response_txn: TxnResponse | null;
  response?: "response_range" | "response_put" | "response_delete_range" | "response_txn";
}

export interface Compare {
  result: number;
  target: number;
  key: Buffer;
  version: number;
  create_revision: number;
  mod_revision: number;
  value: Buffer;
  lease: bigint;
  range_end: Buffer;
  target_union?: "version" | "create_revision" | "mod_revision" | "value" | "lease";
}

export interface TxnRequest {
  compare: Compare[];
  success: RequestOp[];
  failure: RequestOp[];
}

export interface TxnResponse {
  header: ResponseHeader | null;
  succeeded: boolean;
  responses: ResponseOp[];
}

export interface CompactionRequest {
  revision: number;
  physical: boolean;
}

export interface CompactionResponse {
  header: ResponseHeader | null;
}

export interface LeaseGrantRequest {
  TTL: number;
  ID: bigint;
}

export interface LeaseGrantResponse {
  header: ResponseHeader | null;
  ID: bigint;
  TTL: number;
  error: string;
}

export interface LeaseRevokeRequest {
  ID: bigint;
}

export interface LeaseRevokeResponse {
  header: ResponseHeader | null;
}

export interface LeaseKeepAliveRequest {
  ID: bigint;
}

export interface LeaseKeepAliveResponse {
  header: ResponseHeader | null;
  ID: bigint;
  TTL: number;
}

export interface LeaseTimeToLiveRequest {
  ID: bigint;
  keys: boolean;
}

export interface LeaseTimeToLiveResponse {
  header: ResponseHeader | null;
  ID: bigint;
  TTL: number;
  grantedTTL: number;
  keys: Buffer[];
}

export interface LeaseLeasesRequest {
}

export interface LeaseStatus {
  ID: bigint;
}

export interface LeaseLeasesResponse {
  header: ResponseHeader | null;
  leases: LeaseStatus[];
}

export interface AlarmRequest {
  action: number;
  memberID: bigint;
  alarm: number;
}

export interface AlarmMember {
  memberID: bigint;
  alarm: number;
}

export interface AlarmResponse {
  header: ResponseHeader | null;
  alarms: AlarmMember[];
}

export interface StatusRequest {
}

export interface StatusResponse {
  header: ResponseHeader | null;
  version: string;
  dbSize: number;
  leader: bigint;
  raftIndex: number;
  raftTerm: number;
  raftAppliedIndex: number;
  errors: string[];
  dbSizeInUse: number;
  isLearner: boolean;
  storageVersion: string;
  dbSizeQuota: number;
  downgradeInfo: DowngradeInfo | null;
}

export interface DowngradeInfo {
  enabled: boolean;
  targetVersion: string;
}

export interface DefragmentRequest {
}

export interface DefragmentResponse {
  header: ResponseHeader | null;
}

export interface HashRequest {
}

export interface HashResponse {
  header: ResponseHeader | null;
  hash: number;
}

export interface HashKVRequest {
  revision: number;
}

export interface HashKVResponse {
  header: ResponseHeader | null;
  hash: number;
  compact_revision: number;
  hash_revision: number;
}

export interface SnapshotRequest {
}

export interface SnapshotResponse {
  header: ResponseHeader | null;
  remaining_bytes: number;
  blob: Buffer;
  version: string;
}

export interface MoveLeaderRequest {
  targetID: bigint;
}

export interface MoveLeaderResponse {
  header: ResponseHeader | null;
}

export interface DowngradeRequest {
  action: number;
  version: string;
}

export interface DowngradeResponse {
  header: ResponseHeader | null;
  version: string;
}

export interface WatchRequest {
  create_request: WatchCreateRequest | null;
  cancel_request: WatchCancelRequest | null;
  progress_request: WatchProgressRequest | null;
  request_union?: "create_request" | "cancel_request" | "progress_request";
}

export interface WatchCreateRequest {
  key: Buffer;
  range_end: Buffer;
  start_revision: number;
  progress_notify: boolean;
  filters: number[];
  prev_kv: boolean;
  watch_id: bigint;
  fragment: boolean;
}

export interface WatchCancelRequest {
  watch_id: bigint;
}

export interface WatchProgressRequest {
}

export interface WatchResponse {
  header: ResponseHeader | null;
  watch_id: bigint;
  created: boolean;
  canceled: boolean;
  compact_revision: number;
  cancel_reason: string;
  fragment: boolean;
  events: Event[];
}

export interface UserAddOptions {
  no_password: boolean;
}

export interface Permission {
  permType: number;
  key: Buffer;
  range_end: Buffer;
}

export interface LeaderKey {
  name: Buffer;
  key: Buffer;
  rev: number;
  lease: bigint;
}

export interface CampaignRequest {
  name: Buffer;
  lease: bigint;
  value: Buffer;
}

export interface CampaignResponse {
  header: ResponseHeader | null;
  leader: LeaderKey | null;
}

export interface ProclaimRequest {
  leader: LeaderKey | null;
  value: Buffer;
}

export interface ProclaimResponse {
  header: ResponseHeader | null;
}

export interface LeaderRequest {
  name: Buffer;
}

export interface LeaderResponse {
  header: ResponseHeader | null;
  kv: KeyValue | null;
}

export interface ResignRequest {
  leader: LeaderKey | null;
}

export interface ResignResponse {
  header: ResponseHeader | null;
}

export interface KeyValue {
  key: Buffer;
  create_revision: number;
  mod_revision: number;
  version: number;
  value: Buffer;
  lease: bigint;
}

export interface Event {
  type: number;
  kv: KeyValue | null;
  prev_kv: KeyValue | null;
}

export interface HealthCheckRequest {
  service: string;
}

export interface HealthCheckResponse {
  status: number;
}

export interface LockRequest {
  name: Buffer;
  lease: bigint;
}

export interface LockResponse {
  header: ResponseHeader | null;
  key: Buffer;
}

export interface UnlockRequest {
  key: Buffer;
}

export interface UnlockResponse {
  header: ResponseHeader | null;
}

export interface Entry {
  format: number;
  writer: number;
  sequence: number;
  commands: Command[];
}

export interface Command {
  kind: number;
  body: Buffer;
  caller: Caller | null;
}

export interface Caller {
  proof: number;
  user: string;
  auth_revision: number;
}

export interface Join {
  name: string;
  zone: string;
  client_urls: string[];
  peer_urls: string[];
  incarnation: string;
  seen_position: number;
  newest_format: number;
  sole: boolean;
  founding: Founding | null;
  settings: Settings | null;
  cluster_token: string;
}

export interface Leave {
}

export interface Heartbeat {
  clock_ms: number;
  elapsed_ms: number;
  digest_position: number;
  digest: number;
}

export interface Jump {
  cause: number;
  cluster_id: bigint;
  seen_revision: number;
  seen_term: number;
  origin: string;
}

export interface PlaceSeal {
  seal: Seal | null;
  replaces: string;
  seen_position: number;
  founding: Founding | null;
}

export interface Relay {
  candidate: string;
  position: number;
  time_ms: number;
  payload: Buffer;
}

export interface LiftSeal {
  id: string;
  candidate: string;
  origin: string;
  heartbeat_ms: number;
  checkpoints: Checkpoint[];
}

export interface Grant {
  id: bigint;
  ttl_seconds: number;
  clock: number;
}

export interface Renew {
  ids: Buffer;
}

export interface Expire {
  max_leases: number;
  max_keys: number;
}

export interface ExtendToken {
  id: Buffer;
  until_ms: number;
}

export interface Reserve {
  id: bigint;
  peer_urls: string[];
  learner: boolean;
}

export interface Progress {
  position: number;
  tag: string;
  digest: number;
  log_bytes: number;
  revision: number;
  compact_revision: number;
  service_clock_ms: number;
  wall_clock_ms: number;
  keys: number;
  leases: number;
  key_sum: number;
  lease_sum: number;
  largest_record_bytes: number;
  counted_id: number;
  swept_revision: number;
}

export interface Founding {
  cluster_id: bigint;
  cluster_token: string;
  signing_key: Buffer;
  heartbeat_ms: number;
  origin: string;
}

export interface ClusterState {
  founding: Founding | null;
  founded_ms: number;
  term: number;
  leader: bigint;
  seats: Seat[];
  dismissals: Dismissal[];
  alarms: AlarmMember[];
  settings: Settings | null;
  origin: string;
  jump_revision: number;
  jump_ms: number;
  checkpoints: Checkpoint[];
  founded_revision: number;
  seal: Seal | null;
  unsealed_transfer: string;
  unsealed_position: number;
}

export interface Seal {
  purpose: number;
  id: string;
  transfer: string;
  position: number;
  candidate: string;
  relayed_position: number;
}

export interface Seat {
  id: bigint;
  name: string;
  zone: string;
  client_urls: string[];
  peer_urls: string[];
  incarnation: string;
  writer: number;
  sequence: number;
  heard_ms: number;
  newest_format: number;
  reserved_id: bigint;
  awaits_promotion: boolean;
}

export interface Dismissal {
  incarnation: string;
  removed: boolean;
}

export interface Settings {
  quota: Quota | null;
  auto_compaction: AutoCompaction | null;
  backup_retention: BackupRetention | null;
}

export interface BackupRetention {
  ms: number;
}

export interface Quota {
  bytes: number;
}

export interface AutoCompaction {
  periodic: boolean;
  retention: number;
}

export interface Checkpoint {
  id: string;
  published: boolean;
  position: number;
  log_bytes: number;
  revision: number;
  time_ms: number;
  replaced: boolean;
}

export interface AuthState {
  enabled: boolean;
  revision: number;
  disabled_revision: number;
  users: User[];
  roles: Role[];
}

export interface User {
  name: string;
  password_hash: Buffer;
  no_password: boolean;
  roles: string[];
  password_revision: number;
}

export interface Role {
  name: string;
  permissions: Permission[];
}

export interface OverviewRequest {
}

export interface OverviewResponse {
  header: ResponseHeader | null;
  overview: Overview | null;
}

export interface Overview {
  cluster: string;
  cluster_id: string;
  shared: boolean;
  current: boolean;
  members: MemberOverview[];
  revision: number;
  compact_revision: number;
  keys: number;
  leases: number;
  size_bytes: number;
  size_in_use_bytes: number;
  quota_bytes: number;
  alarms: string[];
  jumped_to_revision: number;
  auth_enabled: boolean;
  wall_clock_ms: number;
}

export interface MemberOverview {
  id: string;
  name: string;
  zone: string;
  client_urls: string[];
  leader: boolean;
  lag_entries: number;
  silent: boolean;
}

export const SortOrder = {"NONE":0,"ASCEND":1,"DESCEND":2} as const;

export const SortTarget = {"KEY":0,"VERSION":1,"CREATE":2,"MOD":3,"VALUE":4} as const;

export const CompareResult = {"EQUAL":0,"GREATER":1,"LESS":2,"NOT_EQUAL":3} as const;

export const CompareTarget = {"VERSION":0,"CREATE":1,"MOD":2,"VALUE":3,"LEASE":4} as const;

export const AlarmType = {"NONE":0,"NOSPACE":1,"CORRUPT":2} as const;

export const AlarmAction = {"GET":0,"ACTIVATE":1,"DEACTIVATE":2} as const;

export const DowngradeAction = {"VALIDATE":0,"ENABLE":1,"CANCEL":2} as const;

export const FilterType = {"NOPUT":0,"NODELETE":1} as const;

export const PermissionType = {"READ":0,"WRITE":1,"READWRITE":2} as const;

export const EventType = {"PUT":0,"DELETE":1} as const;

export const ServingStatus = {"UNKNOWN":0,"SERVING":1,"NOT_SERVING":2,"SERVICE_UNKNOWN":3} as const;

export const Proof = {"NO_PROOF":0,"BAD_TOKEN":1,"TOKEN":2,"CERTIFICATE":3,"SYSTEM":4} as const;

export const JumpCause = {"HISTORY_LOST":0,"NEW_ORIGIN":1,"VOUCHED_ORIGIN":2} as const;

export const LeaseClock = {"SERVICE":0,"WALL":1} as const;

export const SealPurpose = {"FILLING":0,"RESTORING":1,"MOVED":2} as const;

export interface Messages {
  AuthEnableRequest: AuthEnableRequest;
  AuthEnableResponse: AuthEnableResponse;
  AuthDisableRequest: AuthDisableRequest;
  AuthDisableResponse: AuthDisableResponse;
  AuthStatusRequest: AuthStatusRequest;
  AuthStatusResponse: AuthStatusResponse;
  AuthenticateRequest: AuthenticateRequest;
  AuthenticateResponse: AuthenticateResponse;
  AuthUserAddRequest: AuthUserAddRequest;
  AuthUserAddResponse: AuthUserAddResponse;
  AuthUserGetRequest: AuthUserGetRequest;
  AuthUserGetResponse: AuthUserGetResponse;
  AuthUserListRequest: AuthUserListRequest;
  AuthUserListResponse: AuthUserListResponse;
  AuthUserDeleteRequest: AuthUserDeleteRequest;
  AuthUserDeleteResponse: AuthUserDeleteResponse;
  AuthUserChangePasswordRequest: AuthUserChangePasswordRequest;
  AuthUserChangePasswordResponse: AuthUserChangePasswordResponse;
  AuthUserGrantRoleRequest: AuthUserGrantRoleRequest;
  AuthUserGrantRoleResponse: AuthUserGrantRoleResponse;
  AuthUserRevokeRoleRequest: AuthUserRevokeRoleRequest;
  AuthUserRevokeRoleResponse: AuthUserRevokeRoleResponse;
  AuthRoleAddRequest: AuthRoleAddRequest;
  AuthRoleAddResponse: AuthRoleAddResponse;
  AuthRoleGetRequest: AuthRoleGetRequest;
  AuthRoleGetResponse: AuthRoleGetResponse;
  AuthRoleListRequest: AuthRoleListRequest;
  AuthRoleListResponse: AuthRoleListResponse;
  AuthRoleDeleteRequest: AuthRoleDeleteRequest;
  AuthRoleDeleteResponse: AuthRoleDeleteResponse;
  AuthRoleGrantPermissionRequest: AuthRoleGrantPermissionRequest;
  AuthRoleGrantPermissionResponse: AuthRoleGrantPermissionResponse;
  AuthRoleRevokePermissionRequest: AuthRoleRevokePermissionRequest;
  AuthRoleRevokePermissionResponse: AuthRoleRevokePermissionResponse;
  ResponseHeader: ResponseHeader;
  Member: Member;
  MemberAddRequest: MemberAddRequest;
  MemberAddResponse: MemberAddResponse;
  MemberRemoveRequest: MemberRemoveRequest;
  MemberRemoveResponse: MemberRemoveResponse;
  MemberUpdateRequest: MemberUpdateRequest;
  MemberUpdateResponse: MemberUpdateResponse;
  MemberListRequest: MemberListRequest;
  MemberListResponse: MemberListResponse;
  MemberPromoteRequest: MemberPromoteRequest;
  MemberPromoteResponse: MemberPromoteResponse;
  RangeRequest: RangeRequest;
  RangeResponse: RangeResponse;
  RangeStreamResponse: RangeStreamResponse;
  PutRequest: PutRequest;
  PutResponse: PutResponse;
  DeleteRangeRequest: DeleteRangeRequest;
  DeleteRangeResponse: DeleteRangeResponse;
  RequestOp: RequestOp;
  ResponseOp: ResponseOp;
  Compare: Compare;
  TxnRequest: TxnRequest;
  TxnResponse: TxnResponse;
  CompactionRequest: CompactionRequest;
  CompactionResponse: CompactionResponse;
  LeaseGrantRequest: LeaseGrantRequest;
  LeaseGrantResponse: LeaseGrantResponse;
  LeaseRevokeRequest: LeaseRevokeRequest;
  LeaseRevokeResponse: LeaseRevokeResponse;
  LeaseKeepAliveRequest: LeaseKeepAliveRequest;
  LeaseKeepAliveResponse: LeaseKeepAliveResponse;
  LeaseTimeToLiveRequest: LeaseTimeToLiveRequest;
  LeaseTimeToLiveResponse: LeaseTimeToLiveResponse;
  LeaseLeasesRequest: LeaseLeasesRequest;
  LeaseStatus: LeaseStatus;
  LeaseLeasesResponse: LeaseLeasesResponse;
  AlarmRequest: AlarmRequest;
  AlarmMember: AlarmMember;
  AlarmResponse: AlarmResponse;
  StatusRequest: StatusRequest;
  StatusResponse: StatusResponse;
  DowngradeInfo: DowngradeInfo;
  DefragmentRequest: DefragmentRequest;
  DefragmentResponse: DefragmentResponse;
  HashRequest: HashRequest;
  HashResponse: HashResponse;
  HashKVRequest: HashKVRequest;
  HashKVResponse: HashKVResponse;
  SnapshotRequest: SnapshotRequest;
  SnapshotResponse: SnapshotResponse;
  MoveLeaderRequest: MoveLeaderRequest;
  MoveLeaderResponse: MoveLeaderResponse;
  DowngradeRequest: DowngradeRequest;
  DowngradeResponse: DowngradeResponse;
  WatchRequest: WatchRequest;
  WatchCreateRequest: WatchCreateRequest;
  WatchCancelRequest: WatchCancelRequest;
  WatchProgressRequest: WatchProgressRequest;
  WatchResponse: WatchResponse;
  UserAddOptions: UserAddOptions;
  Permission: Permission;
  LeaderKey: LeaderKey;
  CampaignRequest: CampaignRequest;
  CampaignResponse: CampaignResponse;
  ProclaimRequest: ProclaimRequest;
  ProclaimResponse: ProclaimResponse;
  LeaderRequest: LeaderRequest;
  LeaderResponse: LeaderResponse;
  ResignRequest: ResignRequest;
  ResignResponse: ResignResponse;
  KeyValue: KeyValue;
  Event: Event;
  HealthCheckRequest: HealthCheckRequest;
  HealthCheckResponse: HealthCheckResponse;
  LockRequest: LockRequest;
  LockResponse: LockResponse;
  UnlockRequest: UnlockRequest;
  UnlockResponse: UnlockResponse;
  Entry: Entry;
  Command: Command;
  Caller: Caller;
  Join: Join;
  Leave: Leave;
  Heartbeat: Heartbeat;
  Jump: Jump;
  PlaceSeal: PlaceSeal;
  Relay: Relay;
  LiftSeal: LiftSeal;
  Grant: Grant;
  Renew: Renew;
  Expire: Expire;
  ExtendToken: ExtendToken;
  Reserve: Reserve;
  Progress: Progress;
  Founding: Founding;
  ClusterState: ClusterState;
  Seal: Seal;
  Seat: Seat;
  Dismissal: Dismissal;
  Settings: Settings;
  BackupRetention: BackupRetention;
  Quota: Quota;
  AutoCompaction: AutoCompaction;
  Checkpoint: Checkpoint;
  AuthState: AuthState;
  User: User;
  Role: Role;
  OverviewRequest: OverviewRequest;
  OverviewResponse: OverviewResponse;
  Overview: Overview;
  MemberOverview: MemberOverview;
}

export const methods = {
  "Auth.AuthEnable": {"path":"/etcdserverpb.Auth/AuthEnable","request":"AuthEnableRequest","response":"AuthEnableResponse","requestStream":false,"responseStream":false},
  "Auth.AuthDisable": {"path":"/etcdserverpb.Auth/AuthDisable","request":"AuthDisableRequest","response":"AuthDisableResponse","requestStream":false,"responseStream":false},
  "Auth.AuthStatus": {"path":"/etcdserverpb.Auth/AuthStatus","request":"AuthStatusRequest","response":"AuthStatusResponse","requestStream":false,"responseStream":false},
  "Auth.Authenticate": {"path":"/etcdserverpb.Auth/Authenticate","request":"AuthenticateRequest","response":"AuthenticateResponse","requestStream":false,"responseStream":false},
  "Auth.UserAdd": {"path":"/etcdserverpb.Auth/UserAdd","request":"AuthUserAddRequest","response":"AuthUserAddResponse","requestStream":false,"responseStream":false},
  "Auth.UserGet": {"path":"/etcdserverpb.Auth/UserGet","request":"AuthUserGetRequest","response":"AuthUserGetResponse","requestStream":false,"responseStream":false},
  "Auth.UserList": {"path":"/etcdserverpb.Auth/UserList","request":"AuthUserListRequest","response":"AuthUserListResponse","requestStream":false,"responseStream":false},
  "Auth.UserDelete": {"path":"/etcdserverpb.Auth/UserDelete","request":"AuthUserDeleteRequest","response":"AuthUserDeleteResponse","requestStream":false,"responseStream":false},
  "Auth.UserChangePassword": {"path":"/etcdserverpb.Auth/UserChangePassword","request":"AuthUserChangePasswordRequest","response":"AuthUserChangePasswordResponse","requestStream":false,"responseStream":false},
  "Auth.UserGrantRole": {"path":"/etcdserverpb.Auth/UserGrantRole","request":"AuthUserGrantRoleRequest","response":"AuthUserGrantRoleResponse","requestStream":false,"responseStream":false},
  "Auth.UserRevokeRole": {"path":"/etcdserverpb.Auth/UserRevokeRole","request":"AuthUserRevokeRoleRequest","response":"AuthUserRevokeRoleResponse","requestStream":false,"responseStream":false},
  "Auth.RoleAdd": {"path":"/etcdserverpb.Auth/RoleAdd","request":"AuthRoleAddRequest","response":"AuthRoleAddResponse","requestStream":false,"responseStream":false},
  "Auth.RoleGet": {"path":"/etcdserverpb.Auth/RoleGet","request":"AuthRoleGetRequest","response":"AuthRoleGetResponse","requestStream":false,"responseStream":false},
  "Auth.RoleList": {"path":"/etcdserverpb.Auth/RoleList","request":"AuthRoleListRequest","response":"AuthRoleListResponse","requestStream":false,"responseStream":false},
  "Auth.RoleDelete": {"path":"/etcdserverpb.Auth/RoleDelete","request":"AuthRoleDeleteRequest","response":"AuthRoleDeleteResponse","requestStream":false,"responseStream":false},
  "Auth.RoleGrantPermission": {"path":"/etcdserverpb.Auth/RoleGrantPermission","request":"AuthRoleGrantPermissionRequest","response":"AuthRoleGrantPermissionResponse","requestStream":false,"responseStream":false},
  "Auth.RoleRevokePermission": {"path":"/etcdserverpb.Auth/RoleRevokePermission","request":"AuthRoleRevokePermissionRequest","response":"AuthRoleRevokePermissionResponse","requestStream":false,"responseStream":false},
  "Cluster.MemberAdd": {"path":"/etcdserverpb.Cluster/MemberAdd","request":"MemberAddRequest","response":"MemberAddResponse","requestStream":false,"responseStream":false},
  "Cluster.MemberRemove": {"path":"/etcdserverpb.Cluster/MemberRemove","request":"MemberRemoveRequest","response":"MemberRemoveResponse","requestStream":false,"responseStream":false},
  "Cluster.MemberUpdate": {"path":"/etcdserverpb.Cluster/MemberUpdate","request":"MemberUpdateRequest","response":"MemberUpdateResponse","requestStream":false,"responseStream":false},
  "Cluster.MemberList": {"path":"/etcdserverpb.Cluster/MemberList","request":"MemberListRequest","response":"MemberListResponse","requestStream":false,"responseStream":false},
  "Cluster.MemberPromote": {"path":"/etcdserverpb.Cluster/MemberPromote","request":"MemberPromoteRequest","response":"MemberPromoteResponse","requestStream":false,"responseStream":false},
  "KV.Range": {"path":"/etcdserverpb.KV/Range","request":"RangeRequest","response":"RangeResponse","requestStream":false,"responseStream":false},
  "KV.RangeStream": {"path":"/etcdserverpb.KV/RangeStream","request":"RangeRequest","response":"RangeStreamResponse","requestStream":false,"responseStream":true},
  "KV.Put": {"path":"/etcdserverpb.KV/Put","request":"PutRequest","response":"PutResponse","requestStream":false,"responseStream":false},
  "KV.DeleteRange": {"path":"/etcdserverpb.KV/DeleteRange","request":"DeleteRangeRequest","response":"DeleteRangeResponse","requestStream":false,"responseStream":false},
  "KV.Txn": {"path":"/etcdserverpb.KV/Txn","request":"TxnRequest","response":"TxnResponse","requestStream":false,"responseStream":false},
  "KV.Compact": {"path":"/etcdserverpb.KV/Compact","request":"CompactionRequest","response":"CompactionResponse","requestStream":false,"responseStream":false},
  "Lease.LeaseGrant": {"path":"/etcdserverpb.Lease/LeaseGrant","request":"LeaseGrantRequest","response":"LeaseGrantResponse","requestStream":false,"responseStream":false},
  "Lease.LeaseRevoke": {"path":"/etcdserverpb.Lease/LeaseRevoke","request":"LeaseRevokeRequest","response":"LeaseRevokeResponse","requestStream":false,"responseStream":false},
  "Lease.LeaseKeepAlive": {"path":"/etcdserverpb.Lease/LeaseKeepAlive","request":"LeaseKeepAliveRequest","response":"LeaseKeepAliveResponse","requestStream":true,"responseStream":true},
  "Lease.LeaseTimeToLive": {"path":"/etcdserverpb.Lease/LeaseTimeToLive","request":"LeaseTimeToLiveRequest","response":"LeaseTimeToLiveResponse","requestStream":false,"responseStream":false},
  "Lease.LeaseLeases": {"path":"/etcdserverpb.Lease/LeaseLeases","request":"LeaseLeasesRequest","response":"LeaseLeasesResponse","requestStream":false,"responseStream":false},
  "Maintenance.Alarm": {"path":"/etcdserverpb.Maintenance/Alarm","request":"AlarmRequest","response":"AlarmResponse","requestStream":false,"responseStream":false},
  "Maintenance.Status": {"path":"/etcdserverpb.Maintenance/Status","request":"StatusRequest","response":"StatusResponse","requestStream":false,"responseStream":false},
  "Maintenance.Defragment": {"path":"/etcdserverpb.Maintenance/Defragment","request":"DefragmentRequest","response":"DefragmentResponse","requestStream":false,"responseStream":false},
  "Maintenance.Hash": {"path":"/etcdserverpb.Maintenance/Hash","request":"HashRequest","response":"HashResponse","requestStream":false,"responseStream":false},
  "Maintenance.HashKV": {"path":"/etcdserverpb.Maintenance/HashKV","request":"HashKVRequest","response":"HashKVResponse","requestStream":false,"responseStream":false},
  "Maintenance.Snapshot": {"path":"/etcdserverpb.Maintenance/Snapshot","request":"SnapshotRequest","response":"SnapshotResponse","requestStream":false,"responseStream":true},
  "Maintenance.MoveLeader": {"path":"/etcdserverpb.Maintenance/MoveLeader","request":"MoveLeaderRequest","response":"MoveLeaderResponse","requestStream":false,"responseStream":false},
  "Maintenance.Downgrade": {"path":"/etcdserverpb.Maintenance/Downgrade","request":"DowngradeRequest","response":"DowngradeResponse","requestStream":false,"responseStream":false},
  "Watch.Watch": {"path":"/etcdserverpb.Watch/Watch","request":"WatchRequest","response":"WatchResponse","requestStream":true,"responseStream":true},
  "Election.Campaign": {"path":"/v3electionpb.Election/Campaign","request":"CampaignRequest","response":"CampaignResponse","requestStream":false,"responseStream":false},
  "Election.Proclaim": {"path":"/v3electionpb.Election/Proclaim","request":"ProclaimRequest","response":"ProclaimResponse","requestStream":false,"responseStream":false},
  "Election.Leader": {"path":"/v3electionpb.Election/Leader","request":"LeaderRequest","response":"LeaderResponse","requestStream":false,"responseStream":false},
  "Election.Observe": {"path":"/v3electionpb.Election/Observe","request":"LeaderRequest","response":"LeaderResponse","requestStream":false,"responseStream":true},
  "Election.Resign": {"path":"/v3electionpb.Election/Resign","request":"ResignRequest","response":"ResignResponse","requestStream":false,"responseStream":false},
  "Health.Check": {"path":"/grpc.health.v1.Health/Check","request":"HealthCheckRequest","response":"HealthCheckResponse","requestStream":false,"responseStream":false},
  "Health.Watch": {"path":"/grpc.health.v1.Health/Watch","request":"HealthCheckRequest","response":"HealthCheckResponse","requestStream":false,"responseStream":true},
  "Lock.Lock": {"path":"/v3lockpb.Lock/Lock","request":"LockRequest","response":"LockResponse","requestStream":false,"responseStream":false},
  "Lock.Unlock": {"path":"/v3lockpb.Lock/Unlock","request":"UnlockRequest","response":"UnlockResponse","requestStream":false,"responseStream":false},
  "Operator.Overview": {"path":"/raftless.Operator/Overview","request":"OverviewRequest","response":"OverviewResponse","requestStream":false,"responseStream":false},
} as const;
