package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"raftless.test/harness"
)

const raftless, etcd = "raftless", "etcd"

type layout int

const (
	byFlag     layout = iota // As -backend says.
	threeNodes               // On a database, beside three members.
)

// A deployment is one of the servers, running, with connections to it.
type deployment struct {
	*scope
	server   string
	nodes    harness.Cluster
	database database // Nil unless the nodes use one.
	conns    []*grpc.ClientConn
	warm     bool
}

type database interface {
	URL() string
	Pid() int
}

func startDatabase(scope *scope) database {
	switch options.backend {
	case "mysql":
		return harness.StartMySQL(scope)
	case "mariadb":
		return harness.StartMariaDB(scope)
	}
	return harness.StartPostgres(scope)
}

func deploy(scope *scope, server string, layout layout) *deployment {
	d := &deployment{scope: scope, server: server}
	size := 1
	if layout == threeNodes || options.backend != "sqlite" {
		size = 3
	}
	if size > 1 && server != etcd {
		d.database = startDatabase(scope)
	}
	switch server {
	case etcd:
		// Raftless has no quota by default, and etcd's 2 GB would end the larger rows.
		d.nodes = harness.StartEtcdCluster(scope, size, "--quota-backend-bytes", fmt.Sprint(64<<30), "--log-level", "error")
	case raftless:
		for i := range size {
			d.nodes = append(d.nodes, d.newNode(harness.NodeOptions{Name: fmt.Sprintf("n%d", i+1)}))
		}
		d.nodes.Start()
	default:
		d.nodes = harness.Cluster{d.startRival()}
	}
	d.conns = d.dialAll(clientv3.Config{})
	return d
}

func (d *deployment) newNode(node harness.NodeOptions) *harness.Server {
	if d.database != nil {
		node.Backend = d.database.URL()
	}
	node.Flags = strings.Fields(options.raftlessArgs)
	server := harness.NewNode(d.scope, node)
	server.Args = slices.Concat([]string{options.node}, strings.Fields(options.nodeArgs), server.Args[1:])
	return server
}

// stop lets Node.js exit by itself, which is when it writes its profiles.
func (d *deployment) stop() {
	if d.server == raftless {
		for _, node := range d.nodes {
			d.expect("the exit code", int64(node.Stop()), 0)
		}
	}
}

// dial connects etcd's client. Rows call its connection directly, so that they can reuse their messages.
func (d *deployment) dial(url string, config clientv3.Config) *grpc.ClientConn {
	config.Endpoints, config.Logger, config.DialTimeout = []string{url}, zap.NewNop(), harness.Patience
	const redial = 20 * time.Millisecond // The default second would be counted as the server's.
	config.DialOptions = []grpc.DialOption{
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true), grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: redial, Multiplier: 1, MaxDelay: redial},
			MinConnectTimeout: harness.Patience,
		}),
	}
	client, err := clientv3.New(config)
	d.must(err)
	d.Cleanup(func() { client.Close() })
	return client.ActiveConnection()
}

// dialAll returns connections such that the one at index i leads to node i modulo the number of nodes.
func (d *deployment) dialAll(config clientv3.Config) (conns []*grpc.ClientConn) {
	for range options.connections {
		for _, node := range d.nodes {
			conns = append(conns, d.dial(node.URL, config))
		}
	}
	return conns
}

func (d *deployment) conn(caller int) *grpc.ClientConn { return d.conns[caller%len(d.conns)] }

// dialTLS restarts the first node with a TLS listener beside its plain one, and connects to that.
func (d *deployment) dialTLS() (conns []*grpc.ClientConn) {
	node, address := d.nodes[0], harness.Address(harness.FreePort(d.scope))
	files, err := transport.SelfCert(zap.NewNop(), d.TempDir()+"/tls", []string{address}, 1)
	d.must(err)
	node.Args[slices.Index(node.Args, "--listen-client-urls")+1] += ",https://" + address
	node.Args = append(node.Args, "--cert-file", files.CertFile, "--key-file", files.KeyFile)
	node.Restart()
	trust, err := transport.TLSInfo{TrustedCAFile: files.CertFile, MinVersion: tls.VersionTLS12}.ClientConfig()
	d.must(err)
	for range options.connections {
		conns = append(conns, d.dial("https://"+address, clientv3.Config{TLS: trust}))
	}
	return conns
}

// leader returns the index of the node that calls itself the leader.
func (d *deployment) leader() (index int) {
	harness.Eventually(d.scope, "a node leads", func() error {
		for index = range d.nodes {
			status, err := pb.NewMaintenanceClient(d.conn(index)).Status(context.Background(), &pb.StatusRequest{})
			if err != nil || status.Leader == status.Header.MemberId {
				return err
			}
		}
		return fmt.Errorf("none does")
	})
	return index
}

func (d *deployment) must(err error) {
	if err != nil {
		d.Fatalf("%s: %v", d.server, err)
	}
}

func (d *deployment) expect(what string, got, want int64) {
	if got != want && d.server != ceiling {
		d.Fatalf("%s: %s is %d, want %d", d.server, what, got, want)
	}
}
