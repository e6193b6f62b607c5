package main

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
)

const soakParts = 6

// soak is a steady mix, in which no call waits for another. Each part of the run is reported by itself.
func soak(d *deployment) trial {
	d.fill(workingSet(), largeValueBytes)
	d.watch(d.conn(0), func(*mvccpb.Event) {}, watchAll(objects))
	anyKey := func() []byte { return objects.key(nil, rand.IntN(workingSet())) }
	read := func(index int) {
		request := &pb.RangeRequest{Key: anyKey()}
		if index%100 == 0 {
			request.RangeEnd, request.Limit = objects.end(), 500
		}
		d.call(d.conn(index), pb.KV_Range_FullMethodName, request, &pb.RangeResponse{})
	}
	write := func(index int) {
		put := &pb.PutRequest{Key: anyKey(), Value: value(largeValueBytes)}
		if index%10 == 0 {
			put.Key, put.Lease = probes.key(nil, rand.IntN(1e9)), d.granter(index, lasting(options.ttl), serverChosenID)()
		}
		_, err := pb.NewKVClient(d.conn(index)).Put(context.Background(), put)
		d.must(err)
	}
	return func() (figures []figure) {
		defer d.compactEvery(options.soakDuration / 60)()
		for part := 1; part <= soakParts; part++ {
			cpuBefore, start := d.cpu(), time.Now()
			stopReads, stopWrites := pace(read), pace(write)
			time.Sleep(options.soakDuration / soakParts)
			reads, writes := stopReads(), stopWrites()
			calls := reads.count() + writes.count()
			for _, f := range []figure{
				rate("calls", calls, time.Since(start)), cpuPer(cpuPerCall, d.cpu()-cpuBefore, calls), d.memory()[0], d.diskUse(),
				milliseconds("reads, p99", reads.quantile(0.99)), milliseconds("reads, longest", reads.quantile(1)),
				milliseconds("writes, p99", writes.quantile(0.99)), milliseconds("writes, longest", writes.quantile(1)),
			} {
				figures = append(figures, figure{fmt.Sprintf("part %d, %s", part, f.name), f.unit, f.value})
			}
		}
		return figures
	}
}

func (d *deployment) diskUse() figure {
	var bytes int64
	d.must(filepath.WalkDir(d.nodes[0].DataDir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err == nil { // A file may go meanwhile.
			bytes += info.Size()
		}
		return nil
	}))
	return figure{"a node's disk", "MB", float64(bytes) / 1e6}
}
