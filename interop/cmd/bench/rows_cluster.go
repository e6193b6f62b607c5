package main

import (
	"context"
	"slices"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"raftless.test/harness"
)

func clusterRows() []row {
	return []row{
		{name: "cluster-put", about: "put, over three nodes", layout: threeNodes, prepare: puts(options.callers)},
		{name: "cluster-cas", about: "cas, likewise", layout: threeNodes, rivals: []string{kine}, prepare: swaps},
		{name: "cluster-grant", about: "grant a lease, likewise", layout: threeNodes, prepare: grants},
		{name: "cluster-get", about: "get, likewise", layout: threeNodes, prepare: gets(options.callers)},
		{name: "cluster-watch", about: "200 puts a second, watched on another node", layout: threeNodes, prepare: func(d *deployment) trial {
			return d.lateness(d.conn(0), d.conn(1))
		}},
	}
}

func failoverRows() []row {
	return []row{
		{name: "kill-leader", about: "the pause for clients of the other nodes", layout: threeNodes, prepare: pauses(theLeader, kill)},
		{name: "kill-follower", about: "likewise", layout: threeNodes, prepare: pauses(aFollower, kill)},
		{name: "freeze-leader", about: "likewise", layout: threeNodes, prepare: pauses(theLeader, freeze)},
		{name: "freeze-follower", about: "likewise", layout: threeNodes, prepare: pauses(aFollower, freeze)},
		{name: "join", about: "an ephemeral node joins -keys keys of 1 KB", layout: threeNodes, raftlessOnly: true, prepare: joins},
	}
}

func grants(d *deployment) trial {
	return d.steady(load{callers: options.callers, newCall: func(caller int) func() {
		grant := d.granter(caller, lasting(longTTL), serverChosenID)
		return func() { grant() }
	}})
}

// A victim is a node's distance from the leader in the list of nodes.
type victim int

const theLeader, aFollower victim = 0, 1

type fault struct{ inflict, heal func(*harness.Process) }

var (
	kill   = fault{(*harness.Process).Kill, (*harness.Process).Start}
	freeze = fault{(*harness.Process).Freeze, (*harness.Process).Resume}
)

func pauses(victim victim, fault fault) func(*deployment) trial {
	return func(d *deployment) trial { return func() []figure { return d.pause(victim, fault) } }
}

// pause finds the longest time in which one of the other nodes acknowledged no put.
// Puts do not wait for each other, so one that etcd drops with its leader does not lengthen the pause.
func (d *deployment) pause(victim victim, fault fault) []figure {
	down := (d.leader() + int(victim)) % len(d.nodes)
	d.call(d.conn(0), pb.KV_DeleteRange_FullMethodName, &pb.DeleteRangeRequest{Key: []byte(probes), RangeEnd: probes.end()}, &pb.DeleteRangeResponse{})

	var mutex sync.Mutex
	var acknowledged [][]byte
	var longest time.Duration
	var failures float64
	lastAnswers := slices.Repeat([]time.Time{time.Now()}, len(d.nodes)-1)
	stop := pace(func(index int) {
		survivor, key := index%len(lastAnswers), probes.key(nil, index)
		_, err := pb.NewKVClient(d.conn(down+1+survivor)).Put(context.Background(), &pb.PutRequest{Key: key})
		if d.server == raftless {
			d.must(err)
		}
		mutex.Lock()
		defer mutex.Unlock()
		if err != nil {
			failures++
			return
		}
		acknowledged = append(acknowledged, key)
		longest, lastAnswers[survivor] = max(longest, time.Since(lastAnswers[survivor])), time.Now()
	})
	time.Sleep(options.duration / 4)
	fault.inflict(d.nodes[down].Process)
	time.Sleep(options.outage)
	for survivor := range lastAnswers {
		d.awaitService(down + 1 + survivor)
	}
	time.Sleep(options.duration / 4)
	stop()
	fault.heal(d.nodes[down].Process)
	d.awaitService(down)

	var stored pb.RangeResponse
	d.call(d.conn(down), pb.KV_Range_FullMethodName, &pb.RangeRequest{Key: []byte(probes), RangeEnd: probes.end()}, &stored)
	found := map[string]bool{}
	for _, kv := range stored.Kvs {
		found[string(kv.Key)] = true
	}
	for _, key := range acknowledged {
		if !found[string(key)] {
			d.Fatalf("%s: the acknowledged put of %s is lost", d.server, key)
		}
	}
	return []figure{milliseconds("longest pause", longest), {"failed puts", "", failures}}
}

// awaitService waits until a node answers a linearizable read, for longer than etcd takes to load millions of leases.
func (d *deployment) awaitService(node int) {
	for deadline := time.Now().Add(5 * harness.Patience); ; time.Sleep(5 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		_, err := pb.NewKVClient(d.conn(node)).Range(ctx, &pb.RangeRequest{Key: []byte(probes)})
		if cancel(); err == nil {
			return
		}
		if time.Now().After(deadline) || !d.nodes[node%len(d.nodes)].Running() {
			d.must(err)
		}
	}
}

func joins(d *deployment) trial {
	keys := scaled(options.keys)
	d.fill(keys, largeValueBytes)
	return func() []figure {
		node := d.newNode(harness.NodeOptions{Ephemeral: true})
		start := time.Now()
		node.Start()
		d.expect("the number of keys on the new node", d.count(d.dial(node.URL, clientv3.Config{}), objects), int64(keys))
		elapsed := time.Since(start)
		node.Stop()
		return []figure{milliseconds("start to first answer", elapsed)}
	}
}
