package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"raftless.test/harness"
)

func leaseRows() []row {
	return []row{
		{name: "lease-overrun", about: "how long an unrenewed lease outlasts -ttl, on both clocks", once: true, prepare: overruns},
		{name: "lease-keep-alive", about: "-kept-leases of 10 s over three nodes, one of which is killed", layout: threeNodes, once: true, prepare: keepAlives},
		{name: "lease-huge", about: "one lease with -lease-keys keys expires", once: true, prepare: hugeLease},
		{name: "lease-expiry", about: "-due-leases fall due together", once: true, prepare: massExpiry},
		{name: "lease-fill", about: "fill to -leases leased keys, then restart and fail over", once: true, prepare: leaseFill(serverChosenID)},
		{name: "lease-fill-random", about: "likewise, with random lease IDs", once: true, prepare: leaseFill(randomID)},
	}
}

// size scales a number of leases, and keeps etcd's within what it can manage.
func (d *deployment) size(leases, etcdLimit int) int {
	if d.server == etcd {
		leases = min(leases, etcdLimit)
	}
	return scaled(leases)
}

func (d *deployment) fillWithLeases(keys keyspace, first, end int, ttl func() time.Duration, id func() int64) {
	d.fillLeased(keys, first, end, options.valueBytes, func(caller int) func() int64 { return d.granter(caller, ttl, id) })
}

// leaseFill times grant-and-put over two windows of 100,000. Before and between them it puts in txns.
func leaseFill(id func() int64) func(*deployment) trial {
	return func(d *deployment) trial {
		return func() []figure {
			total := d.size(options.leases, options.etcdLeases)
			window := max(1, min(scaled(100_000), total/3))
			timeWindow := func(name string, first int) figure {
				return rate(name, int64(window), share(options.callers, first, first+window, func(caller int) func(int) {
					return d.grantAndPut(caller, id)
				}))
			}
			figures := append([]figure{{"leases", "", float64(total)}}, d.failovers("with none")...)
			d.fillWithLeases(objects, 0, window, lasting(longTTL), id)
			figures = append(figures, timeWindow("grant-and-put, early", window))
			d.fillWithLeases(objects, 2*window, total-window, lasting(longTTL), id)
			figures = append(append(figures, timeWindow("grant-and-put, at the end", total-window)), d.memory()...)

			// The kill comes first, while the server still has recent writes to recover.
			figures = append(figures,
				milliseconds("start to first answer, after kill -9", d.restart((*harness.Process).Kill)),
				milliseconds("start to first answer, after a clean stop", d.restart(func(p *harness.Process) { p.Stop() })))
			figures = append(figures, d.failovers("with all")...)
			d.expectCount(objects, total)
			d.expectLeased(objects.key(nil, 0))
			d.expectLeased(objects.key(nil, total-1))
			return figures
		}
	}
}

// failovers kills one leader after another, each time once the work that the last has left behind is done.
func (d *deployment) failovers(when string) (figures []figure) {
	for round := 1; len(d.nodes) > 1 && round <= min(options.repeats, 3); round++ {
		d.awaitIdleness()
		figures = append(figures, figure{fmt.Sprintf("failover %d %s", round, when), "ms", d.pause(theLeader, kill)[0].value})
	}
	return figures
}

func (d *deployment) restart(stop func(*harness.Process)) time.Duration {
	stop(d.nodes[0].Process)
	start := time.Now()
	d.nodes[0].Launch()
	d.awaitService(0)
	return time.Since(start)
}

// expectLeased checks that a key has a live lease, which lists that key alone.
func (d *deployment) expectLeased(key []byte) {
	var stored pb.RangeResponse
	d.call(d.conn(0), pb.KV_Range_FullMethodName, &pb.RangeRequest{Key: key}, &stored)
	d.expect("the count of "+string(key), stored.Count, 1)
	var lease pb.LeaseTimeToLiveResponse
	d.call(d.conn(0), pb.Lease_LeaseTimeToLive_FullMethodName, &pb.LeaseTimeToLiveRequest{ID: stored.Kvs[0].Lease, Keys: true}, &lease)
	if lease.TTL <= 0 || len(lease.Keys) != 1 || !slices.Equal(lease.Keys[0], key) {
		d.Fatalf("%s: the lease of %s is %v", d.server, key, &lease)
	}
}

// bystanders are light reads and writes of other keys. They go on until stop, which says how they fared.
func (d *deployment) bystanders() (stop func() []figure) {
	key := probes.key(nil, 0)
	reads := pace(func(index int) {
		d.call(d.conn(index), pb.KV_Range_FullMethodName, &pb.RangeRequest{Key: key}, &pb.RangeResponse{})
	})
	// One that is in the queue when a long stall begins can outwait the server's own time limit.
	var timeouts atomic.Int64
	writes := pace(func(index int) {
		_, err := pb.NewKVClient(d.conn(index)).Put(context.Background(), &pb.PutRequest{Key: key})
		if errors.Is(rpctypes.Error(err), rpctypes.ErrTimeout) {
			timeouts.Add(1)
		} else {
			d.must(err)
		}
	})
	return func() []figure {
		reads, writes := reads(), writes()
		return []figure{
			milliseconds("other reads, p99", reads.quantile(0.99)),
			milliseconds("other writes, p99", writes.quantile(0.99)),
			milliseconds("longest wait", max(reads.quantile(1), writes.quantile(1))),
			{"writes that timed out", "", float64(timeouts.Load())},
		}
	}
}

// massExpiry aims every lease at one moment. TTLs are whole seconds, so they fall due in the second after it.
func massExpiry(d *deployment) trial {
	return func() []figure {
		// A trial fill tells how far off that moment must be.
		const trialShare, margin = 10, 2
		total, start := d.size(options.dueLeases, options.etcdDueLeases), time.Now()
		d.fillWithLeases("/trial/", 0, total/trialShare, lasting(longTTL), serverChosenID)
		due := time.Now().Add(time.Since(start)*trialShare*margin + 10*time.Second)
		d.fillWithLeases(objects, 0, total, func() time.Duration {
			if time.Until(due) < time.Second {
				d.Fatalf("%s: the fill is far slower than its trial, and has reached the deadline", d.server)
			}
			return time.Until(due)
		}, serverChosenID)

		var first time.Time
		var revision int64
		events := d.watch(d.conn(0), func(event *mvccpb.Event) {
			if first.IsZero() {
				first = time.Now()
			}
			if event.Type != mvccpb.DELETE || event.Kv.ModRevision <= revision || first.Before(due) {
				d.Fatalf("%s: %v came after revision %d, %v after the deadline", d.server, event, revision, time.Since(due))
			}
			revision = event.Kv.ModRevision
		}, watchAll(objects))
		time.Sleep(time.Until(due))
		stop := d.bystanders()
		d.await(events, int64(total))
		figures := append([]figure{
			{"leases", "", float64(total)},
			rate("expiries, first event to last", int64(total), time.Since(first)),
			milliseconds("deadline to last event", time.Since(due)),
		}, stop()...)
		d.expectCount(objects, 0)
		return figures
	}
}

func hugeLease(d *deployment) trial {
	return func() []figure {
		total, lease := scaled(options.leaseKeys), d.granter(0, lasting(keptTTL), serverChosenID)()
		ctx, stopRenewing := context.WithCancel(context.Background())
		go (&keeper{d: d, leases: []int64{lease}}).run(ctx)
		d.fillLeased(objects, 0, total, options.valueBytes, func(int) func() int64 { return func() int64 { return lease } })

		var revision atomic.Int64
		ends := d.watch(d.conn(0), func(event *mvccpb.Event) {
			revision.CompareAndSwap(0, event.Kv.ModRevision)
			d.expect("the revision of a key's expiry", event.Kv.ModRevision, revision.Load())
		}, &pb.WatchCreateRequest{Key: objects.key(nil, 0)}, &pb.WatchCreateRequest{Key: objects.key(nil, total-1)})
		stopRenewing()
		stop := d.bystanders()
		d.await(ends, 2)
		figures := stop()
		d.expectCount(objects, 0)
		return figures
	}
}
