package main

import (
	"context"
	cryptorand "crypto/rand"
	"math/rand/v2"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
)

const (
	maxValueBytes = 1 << 20
	keyDigits     = 9
	putsPerTxn    = 100
)

// A keyspace is a prefix, under which keys are numbered.
type keyspace string

const (
	objects keyspace = "/registry/objects/default/"
	probes  keyspace = "/probes/"
)

// key builds a key in buffer, which may be nil.
func (k keyspace) key(buffer []byte, index int) []byte {
	buffer = append(append(buffer[:0], k...), make([]byte, keyDigits)...)
	for place := len(buffer) - 1; place >= len(k); place-- {
		buffer[place] = '0' + byte(index%10)
		index /= 10
	}
	return buffer
}

func (k keyspace) end() []byte { return []byte(clientv3.GetPrefixRangeEnd(string(k))) }

// workingSet is the number of keys that reads and overwrites choose from.
func workingSet() int { return scaled(100_000) }

var noise = func() []byte {
	bytes := make([]byte, 16*maxValueBytes)
	cryptorand.Read(bytes)
	return bytes
}()

// value returns bytes that differ from call to call and do not compress.
func value(size int) []byte { return noise[rand.IntN(len(noise)-size):][:size] }

// call makes a request that must succeed.
func (d *deployment) call(conn *grpc.ClientConn, method string, request, response any) {
	d.must(conn.Invoke(context.Background(), method, request, response))
}

func (d *deployment) revision() int64 {
	var response pb.RangeResponse
	d.call(d.conn(0), pb.KV_Range_FullMethodName, &pb.RangeRequest{Key: []byte(probes)}, &response)
	return response.Header.Revision
}

func (d *deployment) count(conn *grpc.ClientConn, keys keyspace) int64 {
	var response pb.RangeResponse
	d.call(conn, pb.KV_Range_FullMethodName, &pb.RangeRequest{Key: []byte(keys), RangeEnd: keys.end(), CountOnly: true}, &response)
	return response.Count
}

func (d *deployment) expectCount(keys keyspace, want int) {
	for node := range d.nodes {
		d.expect("the number of keys under "+string(keys), d.count(d.conn(node), keys), int64(want))
	}
}

// A batch is a reusable txn of puts.
type batch struct {
	ops      []*pb.RequestOp
	request  pb.TxnRequest
	response pb.TxnResponse
}

func putOp(put *pb.PutRequest) *pb.RequestOp {
	return &pb.RequestOp{Request: &pb.RequestOp_RequestPut{RequestPut: put}}
}

// putBatch writes the keys from first up to end in one txn. lease gives each key's lease.
func (d *deployment) putBatch(conn *grpc.ClientConn, b *batch, keys keyspace, first, end, valueBytes int, lease func() int64) {
	for len(b.ops) < end-first {
		b.ops = append(b.ops, putOp(&pb.PutRequest{}))
	}
	b.request.Success = b.ops[:end-first]
	for i, op := range b.request.Success {
		put := op.GetRequestPut()
		put.Key, put.Value, put.Lease = keys.key(put.Key, first+i), value(valueBytes), lease()
	}
	d.call(conn, pb.KV_Txn_FullMethodName, &b.request, &b.response)
	d.expect("the number of responses in a txn", int64(len(b.response.Responses)), int64(end-first))
}

func noLease() int64 { return 0 }

// batchSize is putsPerTxn, or fewer where that many would pass the limit on a request's size.
func batchSize(valueBytes int) int { return min(putsPerTxn, maxValueBytes/max(1, valueBytes)) }

// fillLeased writes the keys from first up to end as fast as it can. newLease makes one caller's source of leases.
func (d *deployment) fillLeased(keys keyspace, first, end, valueBytes int, newLease func(caller int) func() int64) {
	size := batchSize(valueBytes)
	share(options.callers, 0, (end-first+size-1)/size, func(caller int) func(int) {
		var b batch
		lease := newLease(caller)
		return func(index int) {
			from := first + index*size
			d.putBatch(d.conn(caller), &b, keys, from, min(end, from+size), valueBytes, lease)
		}
	})
	d.expectCount(keys, end)
}

// swap is the txn with which Kubernetes creates and updates.
func swap(put *pb.PutRequest, expected *pb.Compare_ModRevision) *pb.TxnRequest {
	return &pb.TxnRequest{
		Compare: []*pb.Compare{{Key: put.Key, Target: pb.Compare_MOD, TargetUnion: expected}},
		Success: []*pb.RequestOp{putOp(put)},
		Failure: []*pb.RequestOp{{Request: &pb.RequestOp_RequestRange{RequestRange: &pb.RangeRequest{Key: put.Key}}}},
	}
}

func (d *deployment) fill(count, valueBytes int) {
	if d.server == ceiling {
		return
	}
	if d.server == kine {
		share(kubernetesCallers, 0, count, func(caller int) func(int) {
			return func(index int) {
				put := &pb.PutRequest{Key: objects.key(nil, index), Value: value(valueBytes)}
				d.call(d.conn(caller), pb.KV_Txn_FullMethodName, swap(put, &pb.Compare_ModRevision{}), &pb.TxnResponse{})
			}
		})
		return
	}
	d.fillLeased(objects, 0, count, valueBytes, func(int) func() int64 { return noLease })
}
