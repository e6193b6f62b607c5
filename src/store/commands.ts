// Every command that the log can hold: its number, its message, who may send it, and what it does.
// All of this belongs to the stored format. A refusal is thrown before anything changes.
import { type Codec, codecs, type Init } from "../protocol/codec.js";
import { errors, RpcError } from "../protocol/errors.js";
import type { Caller, Command, Seat } from "../protocol/generated/messages.js";
import type { Pieces } from "../protocol/pieces.js";
import type { Rights } from "./auth/access.js";
import { applyJump } from "./jump.js";
import { hasPut } from "./kv/operations.js";
import { type Budget, runToEnd } from "./reply.js";
import { liftSeal, placeSeal, relay } from "./seals.js";
import type { Store } from "./store.js";

export interface Context {
  readonly store: Store;
  readonly budget: Budget;
  /** Absent for a command that needs no member. */
  readonly sender: Seat | undefined;
  readonly caller: Caller | null;
}

export interface CommandType<Body> {
  readonly kind: number;
  readonly codec: Codec<Body>;
  /** Runs before the append, so that a refused write never reaches the log, and again at apply. */
  check(store: Store, caller: Caller | null, body: Body): void;
  /** Returns the response without its header, if it has more than that. */
  // biome-ignore lint/suspicious/noConfusingVoidType: most commands return nothing
  apply(context: Context, body: Body): Pieces | void;
}

type Check<Body> = CommandType<Body>["check"];

function define<Body>(
  kind: number,
  codec: Codec<Body>,
  check: Check<NoInfer<Body>>,
  apply: CommandType<NoInfer<Body>>["apply"],
): CommandType<Body> {
  return { kind, codec, check, apply };
}

/** For what only nodes send. */
const unchecked = (): void => {};

const adminOnly = (store: Store, caller: Caller | null): void => store.access.of(caller).admin();

/** For writes that alarms can forbid. */
function guarded<Body>(grows: (body: Body) => boolean, allowed: (rights: Rights, body: Body) => void): Check<Body> {
  return (store, caller, body) => {
    allowed(store.access.of(caller), body);
    store.alarms.checkWrite(grows(body));
  };
}

const always = (): boolean => true;
const never = (): boolean => false;

function memberList({ members }: Store): Pieces {
  return [codecs.MemberListResponse.encode({ members: members.list() })];
}

/** In a renewal's reply, for a lease that the caller may not renew. */
export const RENEWAL_DENIED = -1;

function renewAll({ store, caller }: Context, ids: Buffer): Pieces {
  const rights = store.access.of(caller);
  const ttls = new Float64Array(ids.length / 8).map((_, index) => {
    const id = ids.readBigInt64LE(index * 8);
    try {
      rights.writeLease(id);
    } catch (error) {
      if (error instanceof RpcError) return RENEWAL_DENIED;
      throw error;
    }
    return store.leases.renew(id);
  });
  return [new Uint8Array(ttls.buffer)];
}

export const commands = {
  put: define(
    1,
    codecs.PutRequest,
    guarded(always, (rights, put) => rights.put(put)),
    ({ store, budget }, put) => {
      store.operations.checkPut(put);
      return store.operations.put(put, budget);
    },
  ),
  deleteRange: define(
    2,
    codecs.DeleteRangeRequest,
    guarded(never, (rights, range) => rights.deleteRange(range)),
    ({ store, budget }, range) => store.operations.deleteRange(range, budget),
  ),
  txn: define(
    3,
    codecs.TxnRequest,
    guarded(hasPut, (rights, txn) => rights.txn(txn)),
    ({ store: { operations }, budget }, txn) => runToEnd(operations.follow(operations.choosePath(txn), budget)),
  ),
  compact: define(
    4,
    codecs.CompactionRequest,
    guarded(never, (rights) => rights.admin()),
    ({ store: { progress } }, { revision }) => {
      if (revision <= progress.compact_revision) throw errors.compacted;
      if (revision > progress.revision) throw errors.futureRevision;
      progress.compact_revision = revision;
    },
  ),

  grant: define(5, codecs.Grant, guarded(always, unchecked), ({ store }, grant) => store.leases.grant(grant)),
  revoke: define(
    6,
    codecs.LeaseRevokeRequest,
    guarded(never, (rights, { ID }) => rights.writeLease(ID)),
    ({ store }, { ID }) => store.leases.revoke(ID),
  ),
  /** Replies with a Float64Array of TTLs. */
  renew: define(
    7,
    codecs.Renew,
    (store, caller) => void store.access.of(caller),
    (context, { ids }) => renewAll(context, ids),
  ),
  expire: define(8, codecs.Expire, guarded(never, unchecked), ({ store }, limits) => store.leases.expire(limits)),

  join: define(9, codecs.Join, unchecked, ({ store }, join) => store.admit(join)),
  leave: define(10, codecs.Leave, unchecked, ({ store, sender }) => store.members.leave(sender as Seat)),
  heartbeat: define(11, codecs.Heartbeat, unchecked, ({ store, sender }, beat) => store.hear(sender as Seat, beat)),
  jump: define(12, codecs.Jump, unchecked, ({ store }, jump) => applyJump(jump, store.cluster, store.progress)),
  beginCheckpoint: define(13, codecs.Checkpoint, unchecked, ({ store }, { id }) => store.checkpoints.begin(id)),
  publishCheckpoint: define(14, codecs.Checkpoint, unchecked, ({ store }, { id }) => store.checkpoints.publish(id)),

  alarm: define(15, codecs.AlarmRequest, adminOnly, ({ store }, request) => [
    codecs.AlarmResponse.encode({ alarms: store.alarms.change(request) }),
  ]),
  addMember: define(16, codecs.Reserve, adminOnly, ({ store: { members } }, reserve) => [
    codecs.MemberAddResponse.encode({ member: members.reserve(reserve), members: members.list() }),
  ]),
  removeMember: define(17, codecs.MemberRemoveRequest, adminOnly, ({ store }, { ID }) => {
    store.members.remove(ID);
    return memberList(store);
  }),
  updateMember: define(18, codecs.MemberUpdateRequest, adminOnly, ({ store }, { ID, peerURLs }) => {
    store.members.update(ID, peerURLs);
    return memberList(store);
  }),
  promoteMember: define(19, codecs.MemberPromoteRequest, adminOnly, ({ store }, { ID }) => {
    store.members.promote(ID);
    return memberList(store);
  }),
  moveLeader: define(20, codecs.MoveLeaderRequest, adminOnly, ({ store, sender }, { targetID }) =>
    store.members.moveLeader(sender as Seat, targetID),
  ),

  enableAuth: define(21, codecs.AuthEnableRequest, adminOnly, ({ store }) => store.accounts.enable()),
  disableAuth: define(22, codecs.AuthDisableRequest, adminOnly, ({ store }) => store.accounts.disable()),
  addUser: define(23, codecs.User, adminOnly, ({ store }, user) => store.accounts.addUser(user)),
  deleteUser: define(24, codecs.AuthUserDeleteRequest, adminOnly, ({ store }, { name }) =>
    store.accounts.deleteUser(name),
  ),
  changePassword: define(25, codecs.User, adminOnly, ({ store }, user) => store.accounts.changePassword(user)),
  grantRole: define(26, codecs.AuthUserGrantRoleRequest, adminOnly, ({ store }, { user, role }) =>
    store.accounts.grantRole(user, role),
  ),
  revokeRole: define(27, codecs.AuthUserRevokeRoleRequest, adminOnly, ({ store }, { name, role }) =>
    store.accounts.revokeRole(name, role),
  ),
  addRole: define(28, codecs.AuthRoleAddRequest, adminOnly, ({ store }, { name }) => store.accounts.addRole(name)),
  deleteRole: define(29, codecs.AuthRoleDeleteRequest, adminOnly, ({ store }, { role }) =>
    store.accounts.deleteRole(role),
  ),
  grantPermission: define(30, codecs.AuthRoleGrantPermissionRequest, adminOnly, ({ store }, { name, perm }) =>
    store.accounts.grantPermission(name, perm),
  ),
  revokePermission: define(31, codecs.AuthRoleRevokePermissionRequest, adminOnly, ({ store }, request) =>
    store.accounts.revokePermission(request.role, request),
  ),
  extendToken: define(32, codecs.ExtendToken, unchecked, ({ store }, extension) => store.tokens.extend(extension)),

  placeSeal: define(33, codecs.PlaceSeal, unchecked, ({ store }, request) => placeSeal(store, request)),
  relay: define(34, codecs.Relay, unchecked, ({ store }, request): void => relay(store, request, SEAL_KINDS)),
  liftSeal: define(35, codecs.LiftSeal, unchecked, ({ store }, request) => liftSeal(store, request)),
};

export const commandTypesByKind: ReadonlyMap<number, CommandType<unknown>> = new Map(
  Object.values(commands).map((type) => [type.kind, type]),
);

/** The only commands that a sealed cluster heeds. */
export const SEAL_KINDS: ReadonlySet<number> = new Set([
  commands.placeSeal.kind,
  commands.relay.kind,
  commands.liftSeal.kind,
]);

export function makeCommand<Body>(type: CommandType<Body>, body: Init<Body>, caller: Caller | null = null): Command {
  return { kind: type.kind, body: type.codec.encode(body), caller };
}
