package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc/metadata"

	"raftless.test/harness"
)

const keptTTL = 10 * time.Second

// A keeper is a client that renews its leases three times in each TTL, and moves on when its node fails.
type keeper struct {
	d        *deployment
	node     int
	leases   []int64
	renewals atomic.Int64
	rounds   histogram
}

func (d *deployment) newKeeper(node, leases int, ttl time.Duration) *keeper {
	k := &keeper{d: d, node: node, leases: make([]int64, leases)}
	share(options.callers, 0, leases, func(caller int) func(int) {
		grant := d.granter(caller, lasting(ttl), serverChosenID)
		return func(index int) { k.leases[index] = grant() }
	})
	return k
}

func (k *keeper) run(ctx context.Context) {
	for ctx.Err() == nil {
		start := time.Now()
		for k.renew(ctx) != nil && ctx.Err() == nil {
			k.node++
		}
		k.rounds.record(time.Since(start))
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(start.Add(keptTTL / 3))):
		}
	}
}

// renew gives up on a node that has not answered for a while, as a client's keepalive pings would.
func (k *keeper) renew(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(keptTTL/5, cancel)
	defer silence.Stop()
	stream, err := pb.NewLeaseClient(k.d.conn(k.node)).LeaseKeepAlive(ctx)
	if err != nil {
		return err
	}
	go func() {
		for _, lease := range k.leases {
			if stream.Send(&pb.LeaseKeepAliveRequest{ID: lease}) != nil {
				return // The receiver learns why.
			}
		}
	}()
	var response pb.LeaseKeepAliveResponse
	for range k.leases {
		if err := stream.RecvMsg(&response); err != nil {
			return err
		}
		silence.Reset(keptTTL / 5)
		k.renewals.Add(1)
	}
	return nil
}

func keepAlives(d *deployment) trial {
	return func() []figure {
		ctx, stop := context.WithCancel(context.Background())
		var running sync.WaitGroup
		keepers := make([]*keeper, 100)
		leasesEach := scaled(options.keptLeases / len(keepers))
		for i := range keepers {
			k := d.newKeeper(i, leasesEach, keptTTL)
			keepers[i] = k
			running.Go(func() { k.run(ctx) })
		}
		renewals := func() (total int64) {
			for _, k := range keepers {
				total += k.renewals.Load()
			}
			return total
		}

		cpuBefore, renewalsBefore := d.cpu(), renewals()
		time.Sleep(options.keepAliveDuration / 4)
		figures := append(d.memory(), cpuPer("CPU per renewal", d.cpu()-cpuBefore, max(1, renewals()-renewalsBefore)))
		down := d.leader()
		d.nodes[down].Kill()
		time.Sleep(options.keepAliveDuration * 3 / 4)
		d.awaitService(down + 1)
		var alive pb.LeaseLeasesResponse
		d.call(d.conn(down+1), pb.Lease_LeaseLeases_FullMethodName, &pb.LeaseLeasesRequest{}, &alive)
		stop()
		running.Wait()
		d.nodes = slices.Delete(d.nodes, down, down+1)

		lost := leasesEach*len(keepers) - len(alive.Leases)
		if d.server == raftless {
			d.expect("the number of leases lost", int64(lost), 0)
		}
		var slowest time.Duration
		for _, k := range keepers {
			slowest = max(slowest, k.rounds.quantile(1))
		}
		return append(figures, figure{"leases lost", "", float64(lost)}, milliseconds("a client's slowest round of renewals", slowest))
	}
}

// overruns disturbs the servers halfway through a TTL. etcd ignores the choice of clock.
func overruns(d *deployment) trial {
	return func() []figure {
		figures := d.overrun("undisturbed", func() {})
		figures = append(figures, d.overrun("a restart", func() { d.nodes[0].Restart() })...)
		if len(d.nodes) > 1 {
			figures = append(figures, d.overrun("a failover", func() {
				leader := d.nodes[d.leader()]
				leader.Kill()
				time.Sleep(options.outage)
				leader.Launch()
			})...)
		}
		var downtime time.Duration
		figures = append(figures, d.overrun("all down", func() {
			start := time.Now()
			for _, node := range d.nodes {
				node.Kill()
			}
			time.Sleep(options.ttl / 4)
			for _, node := range d.nodes {
				node.Launch()
			}
			d.awaitService(0)
			downtime = time.Since(start)
		})...)
		for node := range d.nodes {
			d.awaitService(node)
		}
		return append(figures, milliseconds("all down, for", downtime))
	}
}

func (d *deployment) overrun(disturbance string, disturb func()) []figure {
	for node := range d.nodes {
		d.awaitService(node)
	}
	clocks := []string{"service", "wall"}
	figures := make([]figure, len(clocks))
	var waiting sync.WaitGroup
	for i, clock := range clocks {
		key, deadline := probes.key(nil, i), time.Now().Add(options.ttl)
		ctx := metadata.AppendToOutgoingContext(context.Background(), "lease-clock", clock)
		lease, err := pb.NewLeaseClient(d.conn(0)).LeaseGrant(ctx, &pb.LeaseGrantRequest{TTL: int64(options.ttl.Seconds())})
		d.must(err)
		d.call(d.conn(0), pb.KV_Put_FullMethodName, &pb.PutRequest{Key: key, Lease: lease.ID}, &pb.PutResponse{})
		waiting.Go(func() {
			overrun := d.awaitAbsence(key).Sub(deadline)
			if overrun < 0 {
				d.Fatalf("%s: with %s, a %s lease expired %v early", d.server, disturbance, clock, -overrun)
			}
			figures[i] = milliseconds(fmt.Sprintf("%s clock, %s", clock, disturbance), overrun)
		})
	}
	time.Sleep(options.ttl / 2)
	disturb()
	waiting.Wait()
	return figures
}

// awaitAbsence returns when any node first says that a key is gone.
func (d *deployment) awaitAbsence(key []byte) time.Time {
	ctx, cancel := context.WithTimeout(context.Background(), 2*options.ttl+options.outage+harness.Patience)
	defer cancel()
	var gone atomic.Pointer[time.Time]
	stop := pace(func(index int) {
		response, err := pb.NewKVClient(d.conn(index)).Range(ctx, &pb.RangeRequest{Key: key})
		if now := time.Now(); err == nil && response.Count == 0 {
			gone.CompareAndSwap(nil, &now)
			cancel()
		}
	})
	<-ctx.Done()
	stop()
	if gone.Load() == nil {
		d.Fatalf("%s: the lease of %s never expired", d.server, key)
	}
	return *gone.Load()
}
