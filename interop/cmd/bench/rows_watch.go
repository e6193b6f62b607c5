package main

import (
	"context"
	"encoding/binary"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/grpc"

	"raftless.test/harness"
)

// A tally counts events that arrive on other goroutines.
type tally struct{ atomic.Int64 }

// await waits for exactly that many events. It gives up only when they stop coming.
func (d *deployment) await(events *tally, want int64) {
	seen, progressed := events.Load(), time.Now()
	for ; seen < want && time.Since(progressed) < harness.Patience; time.Sleep(time.Millisecond) {
		if now := events.Load(); now > seen {
			seen, progressed = now, time.Now()
		}
	}
	d.expect("the number of events", seen, want)
}

func watchAll(keys keyspace) *pb.WatchCreateRequest {
	return &pb.WatchCreateRequest{Key: []byte(keys), RangeEnd: keys.end()}
}

// watch opens one stream, and returns once its watchers exist. If the stream breaks, their events go missing.
func (d *deployment) watch(conn *grpc.ClientConn, onEvent func(*mvccpb.Event), watchers ...*pb.WatchCreateRequest) *tally {
	return d.watchUntil(context.Background(), conn, onEvent, watchers...)
}

func (d *deployment) watchUntil(ctx context.Context, conn *grpc.ClientConn, onEvent func(*mvccpb.Event), watchers ...*pb.WatchCreateRequest) *tally {
	stream, err := pb.NewWatchClient(conn).Watch(ctx)
	d.must(err)
	var response pb.WatchResponse
	for _, watcher := range watchers {
		d.must(stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: watcher}}))
		d.must(stream.RecvMsg(&response))
		if !response.Created || response.Canceled {
			d.Fatalf("%s: creating a watcher gave %v", d.server, &response)
		}
	}
	var events tally
	go func() {
		for stream.RecvMsg(&response) == nil {
			for _, event := range response.Events {
				onEvent(event)
			}
			events.Add(int64(len(response.Events)))
		}
	}()
	return &events
}

// inOrder checks that a watcher sees consecutive revisions.
func (d *deployment) inOrder() func(*mvccpb.Event) {
	revision := d.revision()
	return func(event *mvccpb.Event) {
		revision++
		d.expect("the revision of the next event", event.Kv.ModRevision, revision)
	}
}

// deliveredPuts counts a put once all of the watchers have it.
func (d *deployment) deliveredPuts(watchers []*tally) trial {
	l := d.putLoad(d.conns, options.callers)
	l.drain = func(puts int64) {
		for _, events := range watchers {
			d.await(events, puts)
		}
	}
	return d.steady(l)
}

func watchedPuts(d *deployment) trial {
	watchers := make([]*tally, 100)
	for i := range watchers {
		watchers[i] = d.watch(d.conn(i), d.inOrder(), watchAll(objects))
	}
	return d.deliveredPuts(watchers)
}

// putsBesideIdleWatchers has half of them watch a key, and half a prefix.
func putsBesideIdleWatchers(d *deployment) trial {
	const streams = 10
	for stream := range streams {
		watchers := make([]*pb.WatchCreateRequest, scaled(10_000/streams))
		for i := range watchers {
			watchers[i] = watchAll(keyspace(probes.key(nil, i*streams+stream)) + "/")
			if i%2 == 0 {
				watchers[i].RangeEnd = nil
			}
		}
		d.watch(d.conn(stream), func(event *mvccpb.Event) { d.Fatalf("%s: an idle watcher got %v", d.server, event) }, watchers...)
	}
	return puts(options.callers)(d)
}

// lateness times a light load of puts, from the start of each to the arrival of its event.
func (d *deployment) lateness(writer, watcher *grpc.ClientConn) trial {
	epoch := time.Now()
	var delays atomic.Pointer[histogram]
	var written int64
	events := d.watch(watcher, func(event *mvccpb.Event) {
		delays.Load().record(time.Since(epoch) - time.Duration(binary.BigEndian.Uint64(event.Kv.Value)))
	}, watchAll(probes))
	run := func(duration time.Duration) *histogram {
		delays.Store(new(histogram))
		stop := pace(func(index int) {
			sent := binary.BigEndian.AppendUint64(nil, uint64(time.Since(epoch)))
			d.call(writer, pb.KV_Put_FullMethodName, &pb.PutRequest{Key: probes.key(nil, index), Value: sent}, &pb.PutResponse{})
		})
		time.Sleep(duration)
		written += stop().count()
		d.await(events, written)
		return delays.Load()
	}
	run(options.duration / 2)
	return func() []figure {
		delays := run(options.duration)
		return []figure{milliseconds("median, put to event", delays.quantile(0.5)), milliseconds("p99, put to event", delays.quantile(0.99))}
	}
}

func watchBesideRanges(d *deployment) trial {
	shared := d.dialTLS()[0]
	d.fill(workingSet(), options.valueBytes)
	measure := d.lateness(d.conn(0), shared)
	return func() []figure {
		var stopped atomic.Bool
		var listers sync.WaitGroup
		var lists atomic.Int64
		start := time.Now()
		for range 2 {
			listers.Go(func() {
				for ; !stopped.Load(); lists.Add(1) {
					d.list(shared, 10_000, 0)
				}
			})
		}
		figures := measure()
		stopped.Store(true)
		listers.Wait()
		return append(figures, rate("keys listed, 10,000 a range", lists.Load()*int64(workingSet()), time.Since(start)))
	}
}
