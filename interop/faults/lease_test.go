package faults

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/metadata"

	"raftless.test/harness"
)

// hold grants a lease on one of the clocks, and attaches a key with the clock's name to it.
func hold(t *testing.T, through *node, clock string, ttl time.Duration) clientv3.LeaseID {
	t.Helper()
	granted, err := through.client.Grant(metadata.AppendToOutgoingContext(patiently(t), "lease-clock", clock), int64(ttl.Seconds()))
	require.NoError(t, err)
	put(t, through.client, clock, "held", clientv3.WithLease(granted.ID))
	return granted.ID
}

// remaining is negative once the lease has gone.
func remaining(t *testing.T, through *node, lease clientv3.LeaseID) time.Duration {
	t.Helper()
	response, err := through.client.TimeToLive(patiently(t), lease)
	require.NoError(t, err)
	return time.Duration(response.TTL) * time.Second
}

func waitForExpiry(t *testing.T, through *node, key string) {
	t.Helper()
	eventually(t, key+" expires", func(context.Context) error { return unless(get(t, through.client, key).Count == 0, "the key") })
}

// etcd 13294, 9888
func TestNoRestartOrFailoverStartsATTLAgain(t *testing.T) {
	t.Parallel()
	const ttl = 10 * time.Minute
	// A reported TTL is rounded down, and leaves out what a deadline gains for ticks from before the grant.
	const unreported = time.Second + 600*time.Millisecond
	r := startRig(t, rigOptions{size: 3})
	began := time.Now()
	lease := hold(t, r.nodes[0], "service", ttl)
	for _, failover := range []func(leader *node){
		func(leader *node) { leader.Restart() },
		func(leader *node) { leader.Kill(); leader.Start() },
		func(*node) { r.killNodes(); r.servers().Start() },
		func(*node) { r.killNodes(); r.startNewNodes() },
	} {
		leader, _ := r.leader()
		left := remaining(t, leader, lease)
		eventually(t, "the lease runs down", func(context.Context) error { return unless(remaining(t, leader, lease) < left-time.Second, left) })
		left = remaining(t, leader, lease)
		failover(leader)
		for _, n := range r.nodes {
			now := remaining(t, n, lease)
			require.LessOrEqual(t, now, left)
			require.Greater(t, now+unreported, ttl-time.Since(began), "it runs no faster than real time")
		}
	}
}

func TestALeaseExpiresOnceAndNotEarlyWhenItsNodeIsDead(t *testing.T) {
	t.Parallel()
	const ttl = 5 * time.Second
	r := startRig(t, rigOptions{size: 3})
	leader, others := r.leader()
	watcher := startWitness(t, others[0].client)
	began := time.Now()
	hold(t, leader, "service", ttl)
	leader.Kill()
	waitForExpiry(t, others[1], "service")
	require.GreaterOrEqual(t, time.Since(began), ttl)
	t.Logf("a lease of %v lasted %v", ttl, time.Since(began))

	leader.Start()
	require.Len(t, watcher.upTo(t, put(t, leader.client, "last", "value")), 3, "a put, a delete and a put")
}

// etcd 15247
func TestAFrozenLeaderRevokesNothing(t *testing.T) {
	t.Parallel()
	const ttl = 6 * time.Second
	r := startRig(t, rigOptions{size: 3})
	leader, others := r.leader()
	lease := hold(t, leader, "service", ttl)
	renewals := inBackground(t)
	renewals.repeat(200*time.Millisecond, func(ctx context.Context) {
		_, _ = others[0].client.KeepAliveOnce(ctx, lease) // A lost lease shows below.
	})
	leader.Freeze()
	time.Sleep(ttl + 2*time.Second)
	leader.Resume()
	r.waitForService()
	time.Sleep(2 * time.Second)
	for _, n := range r.nodes {
		require.Contains(t, everything(t, n.client), "service")
	}

	renewals.stop()
	lastRenewal := time.Now()
	_, err := leader.client.KeepAliveOnce(patiently(t), lease)
	require.NoError(t, err)
	waitForExpiry(t, others[1], "service")
	require.GreaterOrEqual(t, time.Since(lastRenewal), ttl)
}

func TestAnOutageTakesTimeFromWallLeasesOnly(t *testing.T) {
	t.Parallel()
	const ttl = 12 * time.Second
	everyLink := func(change func(*harness.Proxy)) func(*rig) { return func(r *rig) { setLinks(change, r.nodes...) } }
	signal := func(send func(*node)) func(*rig) {
		return func(r *rig) {
			for _, n := range r.nodes {
				send(n)
			}
		}
	}
	for name, outage := range map[string]struct{ begin, end func(*rig) }{
		"database down":    {func(r *rig) { r.database.Crash() }, func(r *rig) { r.database.Start() }},
		"black hole":       {everyLink(blackHole), everyLink(heal)},
		"all nodes frozen": {signal((*node).Freeze), signal((*node).Resume)},
		"all nodes down":   {signal((*node).Kill), signal((*node).Launch)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := startRig(t, rigOptions{size: 2})
			began := time.Now()
			service := hold(t, r.nodes[0], "service", ttl)
			hold(t, r.nodes[1], "wall", ttl)
			outage.begin(r)
			time.Sleep(ttl + time.Second)
			outage.end(r)
			r.waitForService()

			waitForExpiry(t, r.nodes[0], "wall")
			left := remaining(t, r.nodes[1], service)
			// Rounding takes a second, and the first tick afterwards may carry up to another.
			const slack = 2 * time.Second
			require.GreaterOrEqual(t, left, ttl-(time.Since(began)-(ttl+time.Second))-slack)
			require.Contains(t, everything(t, r.nodes[0].client), "service")
		})
	}
}

func TestLeaseReadsAreLinearizableAcrossNodes(t *testing.T) {
	t.Parallel()
	r := startRig(t, rigOptions{size: 2})
	writer, reader := r.nodes[0], r.nodes[1]
	for range 30 {
		granted, err := writer.client.Grant(patiently(t), 600)
		require.NoError(t, err)
		list, err := reader.client.Leases(patiently(t))
		require.NoError(t, err)
		require.Equal(t, []clientv3.LeaseStatus{{ID: granted.ID}}, list.Leases)
		_, err = writer.client.Revoke(patiently(t), granted.ID)
		require.NoError(t, err)
		require.Negative(t, remaining(t, reader, granted.ID))
	}
}
