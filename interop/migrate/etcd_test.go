package migrate

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"raftless.test/harness"
)

// seeded prints its seed, which SEED replays.
func seeded(t *testing.T) *rand.Rand {
	seed, err := strconv.ParseUint(os.Getenv("SEED"), 10, 64)
	if err != nil {
		seed = rand.Uint64()
	}
	t.Logf("SEED=%d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

// populate makes a history with binary and very long keys, large values and deletes at the compaction point,
// and turns on auth. It returns the compaction point.
func populate(t *testing.T, client *clientv3.Client) (compacted int64) {
	ctx, random := t.Context(), seeded(t)
	text := func(length int) string {
		return string(bytes.Repeat([]byte{0, byte(random.UintN(256)), 0xff}, length)[:length])
	}
	leases := []clientv3.LeaseID{0, 0, must(client.Grant(ctx, 3600)).ID, must(client.Grant(ctx, 7200)).ID}
	must(client.Grant(ctx, 9000))
	keys := make([]string, 150)
	for i := range keys {
		keys[i] = text(random.IntN(5)) + "/" + strconv.Itoa(i) // A random byte can be a digit.
	}
	keys[0] += text(70_000)

	const rounds = 60
	boundary := 10 + random.IntN(30)
	for round := range rounds {
		operations := []clientv3.Op{clientv3.OpPut("hot", strconv.Itoa(round))}
		for _, i := range random.Perm(len(keys))[:1+random.IntN(60)] {
			if random.IntN(5) == 0 || round == boundary {
				operations = append(operations, clientv3.OpDelete(keys[i]))
			} else {
				operations = append(operations, clientv3.OpPut(keys[i], text(random.IntN(3)*1500), clientv3.WithLease(leases[random.IntN(4)])))
			}
		}
		if round == boundary {
			must(client.Put(ctx, "doomed", text(1_400_000)))
			operations = append(operations, clientv3.OpDelete("doomed"))
		}
		if revision := must(client.Txn(ctx).Then(operations...).Commit()).Header.Revision; round == boundary {
			compacted = revision
		}
	}
	must(client.Put(ctx, "large", text(1_400_000)))
	must(client.Compact(ctx, compacted, clientv3.WithCompactPhysical()))

	must(client.RoleAdd(ctx, "readers"))
	must(client.RoleGrantPermission(ctx, "readers", "h", "i", clientv3.PermissionType(clientv3.PermRead)))
	must(client.UserAdd(ctx, "zoë", "her secret"))
	must(client.UserGrantRole(ctx, "zoë", "readers"))
	must(client.UserAddWithOptions(ctx, "certificate", "", &clientv3.UserAddOptions{NoPassword: true}))
	must(client.RoleAdd(ctx, "root"))
	must(client.UserAdd(ctx, "root", rootPassword))
	must(client.UserGrantRole(ctx, "root", "root"))
	must(client.AuthEnable(ctx))
	return compacted
}

func describe(kv *mvccpb.KeyValue) string {
	return fmt.Sprintf("%.20q %x: created %d, changed %d, version %d, lease %d", kv.GetKey(),
		sha256.Sum256(slices.Concat(kv.GetKey(), kv.GetValue())), kv.GetCreateRevision(), kv.GetModRevision(), kv.GetVersion(), kv.GetLease())
}

// answers asks for every retained revision, the events since the compaction point, every lease and every login.
func answers(t *testing.T, server *harness.Server, compacted int64) (all []string) {
	ctx, client := t.Context(), connect(t, server, rootPassword)
	say := func(values ...any) { all = append(all, fmt.Sprintln(values...)) }
	_, err := client.Get(ctx, "hot", clientv3.WithRev(compacted-1))
	require.ErrorIs(t, err, rpctypes.ErrCompacted)
	last := must(client.Get(ctx, "hot")).Header.Revision
	for revision := compacted; revision <= last; revision++ {
		response := must(client.Get(ctx, "", clientv3.WithPrefix(), clientv3.WithRev(revision)))
		say("revision", revision, "count", response.Count)
		for _, kv := range response.Kvs {
			say(describe(kv))
		}
	}
	events := client.Watch(ctx, "", clientv3.WithPrefix(), clientv3.WithRev(compacted+1), clientv3.WithPrevKV())
	for seen := compacted; seen < last; {
		response := <-events
		require.NoError(t, response.Err())
		for _, event := range response.Events {
			say(event.Type, describe(event.Kv), "after", describe(event.PrevKv))
			seen = event.Kv.ModRevision
		}
	}

	var leases []string
	for _, lease := range must(client.Leases(ctx)).Leases {
		status := must(client.TimeToLive(ctx, lease.ID, clientv3.WithAttachedKeys()))
		require.InDelta(t, status.GrantedTTL, status.TTL, 900)
		slices.SortFunc(status.Keys, bytes.Compare)
		leases = append(leases, fmt.Sprintf("%d %d %.20q", lease.ID, status.GrantedTTL, status.Keys))
	}
	require.Len(t, leases, 3)
	say(slices.Sorted(slices.Values(leases)))

	for _, user := range must(client.UserList(ctx)).Users {
		say(user, must(client.UserGet(ctx, user)).Roles)
	}
	say(must(client.RoleList(ctx)).Roles, must(client.RoleGet(ctx, "readers")).Perm)
	_, err = login(server, "zoë", "a guess")
	require.ErrorIs(t, err, rpctypes.ErrAuthFailed)
	_, err = login(server, "certificate", "a guess")
	require.Error(t, err)
	reader := must(login(server, "zoë", "her secret"))
	defer reader.Close()
	must(reader.Get(ctx, "hot"))
	_, err = reader.Get(ctx, "large")
	require.ErrorIs(t, err, rpctypes.ErrPermissionDenied)
	return all
}

func TestImport(t *testing.T) {
	for _, release := range []string{"3.4", "3.5", "3.6", "3.7"} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			etcd := startEtcd(t, release)
			compacted := populate(t, connect(t, etcd))
			snapshot := saveSnapshot(t, connect(t, etcd, rootPassword))
			want := answers(t, etcd, compacted)
			node := importNode(t, snapshot, "--verify-against", etcd.URL, "--user", "root:"+rootPassword)
			require.Equal(t, want, answers(t, node, compacted))

			etcd.Stop()
			node = importNode(t, filepath.Join(etcd.DataDir, "member", "snap", "db"))
			require.Equal(t, want, answers(t, node, compacted))
		})
	}
}

func TestImportAfterEtcdutlBumpedTheRevision(t *testing.T) {
	t.Parallel()
	client := connect(t, startEtcd(t, "3.7"))
	must(client.Put(t.Context(), "key", "value"))
	bumped := connect(t, startEtcd(t, "3.7", saveSnapshot(t, client), "--bump-revision", "1000", "--mark-compacted"))
	response := must(connect(t, importNode(t, saveSnapshot(t, bumped))).Get(t.Context(), "", clientv3.WithPrefix()))
	require.Equal(t, []int64{1002, 1}, []int64{response.Header.Revision, response.Count})
}

// checkBolt runs bbolt's own consistency check, and returns the depth of the tree of keys.
func checkBolt(t *testing.T, path string) (depth int) {
	db := must(bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true}))
	defer db.Close()
	require.NoError(t, db.View(func(tx *bbolt.Tx) error {
		for err := range tx.Check() {
			t.Error(err)
		}
		depth = tx.Bucket([]byte("key")).Stats().Depth
		return nil
	}))
	return depth
}

func TestEtcdServesOurSnapshot(t *testing.T) {
	for _, release := range []string{"3.4", "3.7"} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			ctx, node := t.Context(), harness.StartNode(t, harness.NodeOptions{Flags: []string{"--bcrypt-cost", "4"}})
			client := connect(t, node)
			// Enough leaves for two levels of branches.
			for i := range 200 {
				must(client.Put(ctx, fmt.Sprint("filler", i), string(make([]byte, 9000))))
			}
			compacted := populate(t, client)
			want := answers(t, node, compacted)
			snapshot := saveSnapshot(t, connect(t, node, rootPassword))
			if release == "3.7" {
				node.Stop()
				raftless(t, "export", snapshot, "--force", "--data-dir", node.DataDir)
			}
			require.GreaterOrEqual(t, checkBolt(t, snapshot), 3)
			run(t, installed(t, "etcdutl"), "snapshot", "status", snapshot)

			etcd := startEtcd(t, release, snapshot)
			require.Equal(t, want, answers(t, etcd, compacted))

			// Deleting nearly everything makes bbolt rebalance every node that we wrote.
			client = connect(t, etcd, rootPassword)
			must(client.Delete(ctx, "", clientv3.WithPrefix()))
			last := must(client.Put(ctx, "after", "the move")).Header.Revision
			must(client.Compact(ctx, last, clientv3.WithCompactPhysical()))
			etcd.Restart()
			response := must(connect(t, etcd, rootPassword).Get(ctx, "", clientv3.WithPrefix()))
			require.Equal(t, []int64{last, 1}, []int64{response.Header.Revision, response.Count})
			etcd.Stop()
			checkBolt(t, filepath.Join(etcd.DataDir, "member", "snap", "db"))
		})
	}
}
