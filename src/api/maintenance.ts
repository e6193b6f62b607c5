import { codecs } from "../protocol/codec.js";
import { Code, errors, RpcError } from "../protocol/errors.js";
import { AlarmAction, type Caller, DowngradeAction, type DowngradeRequest } from "../protocol/generated/messages.js";
import { alarmName } from "../store/alarms.js";
import { commands } from "../store/commands.js";
import { overviewOf } from "../store/overview.js";
import type { Reply } from "../store/reply.js";
import type { Store } from "../store/store.js";
import type { Calls } from "./calls.js";
import { type Api, ETCD_CLUSTER_VERSION, ETCD_VERSION } from "./contract.js";
import { type Core, type Eventually, then } from "./core.js";
import type { Host } from "./options.js";

const NO_DOWNGRADE = new RpcError(
  Code.FailedPrecondition,
  "raftless: there is no etcd storage version to downgrade; older clients work as they are",
);

export function maintenanceHandlers(core: Core, calls: Calls, host: Host): Api["handlers"] {
  const asAdmin = <T>(caller: Caller | null, read: (store: Store) => Eventually<T>): Eventually<T> =>
    core.read(false, (store) => store.access.of(caller).admin(), read);
  const reply = (store: Store, body: Uint8Array): Reply => ({ revision: store.progress.revision, body: [body] });

  return {
    "Maintenance.Status": calls.unary(codecs.StatusRequest, (_, { caller }) =>
      core.local(
        (store) => store.access.of(caller),
        (store) => reply(store, status(core, store)),
      ),
    ),
    // Like Status, it answers while the backend is away, which is when it is needed most.
    "Operator.Overview": calls.unary(codecs.OverviewRequest, (_, { caller }) =>
      core.local(
        (store) => store.access.of(caller),
        (store) => {
          const overview = overviewOf(store, { ...host.place, current: core.replica.hasLeader });
          return reply(store, codecs.OverviewResponse.encode({ overview }));
        },
      ),
    ),
    "Maintenance.Alarm": calls.unary(codecs.AlarmRequest, (request, { bytes, caller }) => {
      if (request.action === AlarmAction.ACTIVATE || request.action === AlarmAction.DEACTIVATE) {
        return core.write(commands.alarm, request, bytes, caller);
      }
      if (request.action !== AlarmAction.GET)
        throw new RpcError(Code.InvalidArgument, "raftless: unknown alarm action");
      return core.read(
        false,
        (store) => store.access.of(caller),
        (store) => reply(store, codecs.AlarmResponse.encode({ alarms: store.alarms.list(request.alarm) })),
      );
    }),
    "Maintenance.Defragment": calls.unary(codecs.DefragmentRequest, (_, { caller }) =>
      asAdmin(caller, async (store) => {
        store.space.returnAll();
        await core.replica.tidy();
        return [];
      }),
    ),
    "Maintenance.Hash": calls.unary(codecs.HashRequest, (_, { caller }) =>
      asAdmin(caller, (store) => reply(store, codecs.HashResponse.encode({ hash: store.hash() }))),
    ),
    "Maintenance.HashKV": calls.unary(codecs.HashKVRequest, (request, { caller }) =>
      asAdmin(caller, (store) => {
        const { revision, compact_revision } = store.progress;
        const hash_revision = store.keys.reader.resolveRevision(request.revision);
        return then(core.inSlices(store, compact_revision, store.hashKv(hash_revision)), (hash) => ({
          revision,
          body: [codecs.HashKVResponse.encode({ hash, compact_revision, hash_revision })],
        }));
      }),
    ),
    "Maintenance.MoveLeader": calls.unary(codecs.MoveLeaderRequest, (request, { bytes, caller }) =>
      then(core.write(commands.moveLeader, request, bytes, caller), () => []),
    ),
    "Maintenance.Downgrade": calls.unary(codecs.DowngradeRequest, (request, { caller }) =>
      asAdmin(caller, (store) => reply(store, downgrade(request))),
    ),
  };
}

function status({ replica }: Core, store: Store): Buffer {
  const { progress, cluster, space } = store;
  space.measure();
  return codecs.StatusResponse.encode({
    version: ETCD_VERSION,
    storageVersion: ETCD_CLUSTER_VERSION,
    dbSize: space.sizeBytes,
    dbSizeInUse: space.inUseBytes,
    dbSizeQuota: cluster.settings?.quota?.bytes,
    leader: replica.hasLeader ? cluster.leader : 0n,
    raftIndex: replica.stats.headPosition,
    raftAppliedIndex: progress.position,
    raftTerm: cluster.term,
    downgradeInfo: {},
    errors: [
      ...(replica.hasLeader ? [] : [errors.noLeader.message]),
      ...store.alarms.list().map((alarm) => `memberID:${BigInt.asUintN(64, alarm.memberID)} alarm:${alarmName(alarm)}`),
      ...(store.jumpedRecently
        ? [`raftless: the backend may have lost history, so the revision jumped to ${cluster.jump_revision}`]
        : []),
    ],
  });
}

function downgrade({ action, version }: DowngradeRequest): Buffer {
  const [major, minor] = ETCD_CLUSTER_VERSION.split(".").map(Number) as [number, number];
  if (action === DowngradeAction.CANCEL) return codecs.DowngradeResponse.encode({ version: `${major}.${minor}` });
  const target = /^(\d+\.\d+)(\.\d+)?$/.exec(version);
  if (!target) throw errors.wrongDowngradeFormat;
  throw target[1] === `${major}.${minor - 1}` ? NO_DOWNGRADE : errors.invalidDowngradeTarget;
}
