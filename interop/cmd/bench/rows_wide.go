package main

import (
	"context"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	lockpb "go.etcd.io/etcd/server/v3/etcdserver/api/v3lock/v3lockpb"

	"raftless.test/harness"
)

func wideRows() []row {
	return []row{
		{name: "tls-put", about: "put, over TLS", prepare: func(d *deployment) trial {
			return d.steady(d.putLoad(d.dialTLS(), options.callers))
		}},
		{name: "tls-get", about: "get, over TLS", prepare: func(d *deployment) trial {
			conns := d.dialTLS()
			d.fill(workingSet(), options.valueBytes)
			return d.steady(d.getLoad(conns, options.callers, workingSet(), options.valueBytes))
		}},
		{name: "old-get", about: "get one of 10 keys as it was, among 100,000 changes", prepare: oldGets},
		{name: "old-list", about: "list, at a revision since which every key has changed twice", prepare: oldLists},
		{name: "sorted", about: "one caller gets the 10 newest of 100,000 keys", prepare: selections(&pb.RangeRequest{
			Limit: 10, SortTarget: pb.RangeRequest_MOD, SortOrder: pb.RangeRequest_DESCEND,
		})},
		{name: "descending", about: "likewise the 10 last", prepare: selections(&pb.RangeRequest{
			Limit: 10, SortTarget: pb.RangeRequest_KEY, SortOrder: pb.RangeRequest_DESCEND,
		})},
		{name: "filtered", about: "likewise 10 that changed in the last revision", prepare: selections(&pb.RangeRequest{Limit: 10, MinModRevision: 1})},
		{name: "keys-only", about: "one caller gets 100,000 keys without their values", prepare: selections(&pb.RangeRequest{KeysOnly: true})},
		{name: "delete", about: "delete 100,000 keys at once", prepare: deletes},
		{name: "compacting", about: "put, with a compaction every half second", prepare: compactedPuts},
		{name: "fan-out", about: "one caller's put, delivered to 10,000 watchers", prepare: fanOut},
		{name: "catch-up", about: "a watcher reads 100,000 old events", prepare: catchUps},
		{name: "renew", about: "renew 100,000 leases, over one stream for each connection", prepare: renewals},
		{name: "lock", about: "each of 16 callers takes and frees one lock", prepare: locks},
		{name: "hash", about: "one caller's HashKV of 100,000 keys", prepare: hashes},
		{name: "start", about: "from the start on an empty directory to the first answer", prepare: starts},
	}
}

func oldGets(d *deployment) trial {
	const keys = 10
	first, rounds := d.revision()+1, workingSet()/keys
	share(options.callers, 0, rounds, func(caller int) func(int) {
		var b batch
		return func(int) { d.putBatch(d.conn(caller), &b, objects, 0, keys, options.valueBytes, noLease) }
	})
	return d.steady(load{callers: options.callers, newCall: func(caller int) func() {
		var request pb.RangeRequest
		var response pb.RangeResponse
		return func() {
			request.Key, request.Revision = objects.key(request.Key, rand.IntN(keys)), first+rand.Int64N(int64(rounds))
			d.call(d.conn(caller), pb.KV_Range_FullMethodName, &request, &response)
			d.expect("the revision of an old value", response.Kvs[0].ModRevision, request.Revision)
		}
	}})
}

func oldLists(d *deployment) trial {
	d.fill(workingSet(), options.valueBytes)
	revision := d.revision()
	d.fill(workingSet(), options.valueBytes)
	d.fill(workingSet(), options.valueBytes)
	return d.alone(func() { d.list(d.conn(0), 500, revision) })
}

// selections reads all objects as a request says. Any MinModRevision stands for the last revision.
func selections(pattern *pb.RangeRequest) func(*deployment) trial {
	return func(d *deployment) trial {
		d.fill(workingSet(), options.valueBytes)
		request := &pb.RangeRequest{
			Key: []byte(objects), RangeEnd: objects.end(), Limit: pattern.Limit, KeysOnly: pattern.KeysOnly,
			SortTarget: pattern.SortTarget, SortOrder: pattern.SortOrder, MinModRevision: pattern.MinModRevision * d.revision(),
		}
		var response pb.RangeResponse
		return d.alone(func() {
			d.call(d.conn(0), pb.KV_Range_FullMethodName, request, &response)
			d.expect("the count", response.Count, int64(workingSet()))
			if request.Limit > 0 {
				d.expect("the number of keys", int64(len(response.Kvs)), request.Limit)
			}
		})
	}
}

func deletes(d *deployment) trial {
	return func() []figure {
		d.fill(workingSet(), options.valueBytes)
		time.Sleep(settleTime)
		var response pb.DeleteRangeResponse
		start := time.Now()
		d.call(d.conn(0), pb.KV_DeleteRange_FullMethodName, &pb.DeleteRangeRequest{Key: []byte(objects), RangeEnd: objects.end()}, &response)
		elapsed := time.Since(start)
		d.expect("the number deleted", response.Deleted, int64(workingSet()))
		return []figure{rate("keys deleted", response.Deleted, elapsed)}
	}
}

// compactEvery keeps one period of history, until stop.
func (d *deployment) compactEvery(period time.Duration) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for compacted, previous := int64(0), d.revision(); ; previous = d.revision() {
			select {
			case <-stopping:
				return
			case <-time.After(period):
			}
			if previous > compacted {
				d.call(d.conn(0), pb.KV_Compact_FullMethodName, &pb.CompactionRequest{Revision: previous}, &pb.CompactionResponse{})
				compacted = previous
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

func compactedPuts(d *deployment) trial {
	d.fill(workingSet(), options.valueBytes)
	measure := puts(options.callers)(d)
	return func() []figure {
		// A put first, so that there is a revision which the last run has not compacted.
		d.call(d.conn(0), pb.KV_Put_FullMethodName, &pb.PutRequest{Key: []byte(probes)}, &pb.PutResponse{})
		defer d.compactEvery(options.duration / 4)()
		return measure()
	}
}

func fanOut(d *deployment) trial {
	const streams = 10
	watchersEach := scaled(10_000 / streams)
	var tallies []*tally
	for stream := range streams {
		watchers := make([]*pb.WatchCreateRequest, watchersEach)
		for i := range watchers {
			watchers[i] = watchAll(objects)
		}
		tallies = append(tallies, d.watch(d.conn(stream), func(*mvccpb.Event) {}, watchers...))
	}
	l, delivered := d.putLoad(d.conns, 1), int64(0)
	put := l.newCall(0)
	l.newCall = func(int) func() {
		return func() {
			put()
			delivered += int64(watchersEach)
			for _, events := range tallies {
				d.await(events, delivered)
			}
		}
	}
	return d.steady(l)
}

func catchUps(d *deployment) trial {
	request := watchAll(objects)
	request.StartRevision = d.revision() + 1
	d.fill(workingSet(), options.valueBytes)
	return d.alone(func() {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		d.await(d.watchUntil(ctx, d.conn(0), func(*mvccpb.Event) {}, request), int64(workingSet()))
	})
}

func renewals(d *deployment) trial {
	keepers := make([]*keeper, len(d.conns))
	for i := range keepers {
		keepers[i] = d.newKeeper(i, workingSet()/len(keepers), longTTL)
	}
	return func() []figure {
		cpuBefore, count := d.cpu(), int64(len(keepers)*len(keepers[0].leases))
		elapsed := share(len(keepers), 0, len(keepers), func(int) func(int) {
			return func(index int) { d.must(keepers[index].renew(context.Background())) }
		})
		return []figure{rate("renewals", count, elapsed), cpuPer("CPU per renewal", d.cpu()-cpuBefore, count)}
	}
}

func locks(d *deployment) trial {
	var holders atomic.Int64
	return d.steady(load{callers: 16, revisions: 2, newCall: func(caller int) func() {
		request := &lockpb.LockRequest{Name: []byte("/lock"), Lease: d.granter(caller, lasting(longTTL), serverChosenID)()}
		var response lockpb.LockResponse
		return func() {
			d.call(d.conn(caller), "/v3lockpb.Lock/Lock", request, &response)
			d.expect("the number of holders", holders.Add(1), 1)
			holders.Add(-1)
			d.call(d.conn(caller), "/v3lockpb.Lock/Unlock", &lockpb.UnlockRequest{Key: response.Key}, &lockpb.UnlockResponse{})
		}
	}})
}

func hashes(d *deployment) trial {
	d.fill(workingSet(), options.valueBytes)
	return d.alone(func() {
		d.call(d.conn(0), pb.Maintenance_HashKV_FullMethodName, &pb.HashKVRequest{}, &pb.HashKVResponse{})
	})
}

func starts(d *deployment) trial {
	return func() []figure {
		return []figure{milliseconds("start to first answer", d.restart(func(p *harness.Process) {
			p.Stop()
			if len(d.nodes) == 1 {
				d.must(os.RemoveAll(d.nodes[0].DataDir))
			}
		}))}
	}
}
