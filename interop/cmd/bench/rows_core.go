package main

import (
	"math/rand/v2"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
)

func coreRows() []row {
	return []row{
		{name: "put", about: "overwrite one of 100,000 keys", rivals: []string{ceiling, t4}, prepare: puts(options.callers)},
		{name: "get", about: "linearizable get of one of 100,000 keys", rivals: []string{ceiling, kine, t4}, prepare: gets(options.callers)},
		{name: "put-1", about: "put, with one caller", rivals: []string{ceiling, t4}, prepare: puts(1)},
		{name: "get-1", about: "get, with one caller", rivals: []string{ceiling, kine, t4}, prepare: gets(1)},
		{name: "cas", about: "Kubernetes' compare-and-swap of 2 KB", rivals: []string{ceiling, kine, t4}, prepare: swaps},
		{name: "txn", about: "txn of 100 puts", rivals: []string{ceiling, t4}, prepare: txns},
		{name: "list", about: "one caller lists 100,000 keys, 500 a page, at one revision", rivals: []string{kine, t4}, prepare: lists},
		{name: "count", about: "one caller counts 100,000 keys", rivals: []string{kine, t4}, prepare: counts},
		{name: "watchers", about: "put, delivered to 100 watchers", rivals: []string{ceiling, t4}, prepare: watchedPuts},
		{name: "grant-put", about: "grant a lease, then put a new key on it", rivals: []string{ceiling, t4}, prepare: grantsAndPuts},
		{name: "idle-watchers", about: "put, beside 10,000 watchers of other keys", rivals: []string{ceiling, t4}, prepare: putsBesideIdleWatchers},
	}
}

func longRows() []row {
	return []row{
		{name: "put-long", about: "put, for -long-duration", once: true, prepare: longPuts},
		{name: "soak", about: "200 reads and 200 writes a second, with leases, a watcher and compaction, for -soak-duration", once: true, prepare: soak},
		{name: "million-keys", about: "get, from -keys keys of 1 KB", prepare: millionKeys},
		{name: "watch-lateness", about: "events beside large ranges on one TLS connection", prepare: watchBesideRanges},
	}
}

func (d *deployment) putLoad(conns []*grpc.ClientConn, callers int) load {
	return load{callers: callers, revisions: 1, newCall: func(caller int) func() {
		var request pb.PutRequest
		var response pb.PutResponse
		return func() {
			request.Key, request.Value = objects.key(request.Key, rand.IntN(workingSet())), value(options.valueBytes)
			d.call(conns[caller%len(conns)], pb.KV_Put_FullMethodName, &request, &response)
		}
	}}
}

func (d *deployment) getLoad(conns []*grpc.ClientConn, callers, keys, valueBytes int) load {
	return load{callers: callers, newCall: func(caller int) func() {
		var request pb.RangeRequest
		var response pb.RangeResponse
		return func() {
			request.Key = objects.key(request.Key, rand.IntN(keys))
			d.call(conns[caller%len(conns)], pb.KV_Range_FullMethodName, &request, &response)
			if kvs := response.Kvs; len(kvs) != 1 || (string(kvs[0].Key) != string(request.Key) && d.server != ceiling) || len(kvs[0].Value) != valueBytes {
				d.Fatalf("%s: a get of %s gave %v", d.server, request.Key, kvs)
			}
		}
	}}
}

func puts(callers int) func(*deployment) trial {
	return func(d *deployment) trial { return d.steady(d.putLoad(d.conns, callers)) }
}

func longPuts(d *deployment) trial {
	l := d.putLoad(d.conns, options.callers)
	l.duration = options.longDuration
	return d.steady(l)
}

func gets(callers int) func(*deployment) trial {
	return func(d *deployment) trial {
		d.fill(workingSet(), options.valueBytes)
		return d.steady(d.getLoad(d.conns, callers, workingSet(), options.valueBytes))
	}
}

const largeValueBytes = 1024

func millionKeys(d *deployment) trial {
	d.fill(scaled(options.keys), largeValueBytes)
	return d.steady(d.getLoad(d.conns, options.callers, scaled(options.keys), largeValueBytes))
}

// swaps gives each caller a key of its own, so every compare must hold.
func swaps(d *deployment) trial {
	return d.steady(load{callers: options.callers, revisions: 1, newCall: func(caller int) func() {
		key := objects.key(nil, caller)
		put, expected := &pb.PutRequest{Key: key}, &pb.Compare_ModRevision{}
		request := swap(put, expected)
		var response pb.TxnResponse
		return func() {
			put.Value = value(2048)
			d.call(d.conn(caller), pb.KV_Txn_FullMethodName, request, &response)
			if !response.Succeeded {
				d.Fatalf("%s: %s is no longer at revision %d", d.server, key, expected.ModRevision)
			}
			expected.ModRevision = response.Header.Revision
		}
	}})
}

func txns(d *deployment) trial {
	return d.steady(load{callers: options.callers, revisions: 1, newCall: func(caller int) func() {
		var b batch
		return func() {
			first := rand.IntN(workingSet())
			d.putBatch(d.conn(caller), &b, objects, first, first+batchSize(options.valueBytes), options.valueBytes, noLease)
		}
	}})
}

// list reads all objects in pages as Kubernetes does, and checks the count of what remains on each.
func (d *deployment) list(conn *grpc.ClientConn, pageSize, revision int64) {
	request := &pb.RangeRequest{Key: []byte(objects), RangeEnd: objects.end(), Limit: pageSize, Revision: revision}
	var response pb.RangeResponse
	for remaining := int64(workingSet()); remaining > 0; remaining -= pageSize {
		d.call(conn, pb.KV_Range_FullMethodName, request, &response)
		d.expect("the count on a page", response.Count, remaining)
		d.expect("the length of a page", int64(len(response.Kvs)), min(pageSize, remaining))
		request.Key = append(response.Kvs[len(response.Kvs)-1].Key, 0)
		if request.Revision == 0 {
			request.Revision = response.Header.Revision
		}
	}
}

func lists(d *deployment) trial {
	d.fill(workingSet(), options.valueBytes)
	return d.alone(func() { d.list(d.conn(0), 500, 0) })
}

func counts(d *deployment) trial {
	d.fill(workingSet(), options.valueBytes)
	return d.alone(func() { d.expect("the count", d.count(d.conn(0), objects), int64(workingSet())) })
}

func grantsAndPuts(d *deployment) trial {
	return d.steady(load{callers: options.callers, revisions: 1, newCall: func(caller int) func() {
		call, index := d.grantAndPut(caller, serverChosenID), caller
		return func() {
			call(index)
			index += options.callers
		}
	}})
}

// longTTL outlasts any run.
const longTTL = 24 * time.Hour

func serverChosenID() int64 { return 0 }
func randomID() int64       { return rand.Int64() }

// granter makes one caller's source of leases.
func (d *deployment) granter(caller int, ttl func() time.Duration, id func() int64) func() int64 {
	var request pb.LeaseGrantRequest
	var response pb.LeaseGrantResponse
	return func() int64 {
		request.ID, request.TTL = id(), int64((ttl()+time.Second-1)/time.Second)
		d.call(d.conn(caller), pb.Lease_LeaseGrant_FullMethodName, &request, &response)
		if response.ID == 0 || response.TTL < request.TTL {
			d.Fatalf("%s: a grant for %d s gave %v", d.server, request.TTL, &response)
		}
		return response.ID
	}
}

func lasting(ttl time.Duration) func() time.Duration { return func() time.Duration { return ttl } }

func (d *deployment) grantAndPut(caller int, id func() int64) func(index int) {
	grant := d.granter(caller, lasting(longTTL), id)
	var request pb.PutRequest
	var response pb.PutResponse
	return func(index int) {
		request.Key, request.Value, request.Lease = objects.key(request.Key, index), value(options.valueBytes), grant()
		d.call(d.conn(caller), pb.KV_Put_FullMethodName, &request, &response)
	}
}
