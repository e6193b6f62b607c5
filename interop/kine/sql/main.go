// Command sql serves kine's etcd API from SQLite, PostgreSQL or MySQL, as k3s does. It compacts only when asked.
package main

import (
	"context"
	"log"
	"net"
	"os"
	"sync"
	"time"

	"github.com/k3s-io/kine/pkg/drivers"
	"github.com/k3s-io/kine/pkg/drivers/generic"
	_ "github.com/k3s-io/kine/pkg/drivers/mysql"
	_ "github.com/k3s-io/kine/pkg/drivers/pgsql"
	_ "github.com/k3s-io/kine/pkg/drivers/sqlite"
	"github.com/k3s-io/kine/pkg/server"
	"google.golang.org/grpc"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: sql HOST:PORT DATASTORE_ENDPOINT")
	}
	ctx := context.Background()
	_, backend, err := drivers.New(ctx, &sync.WaitGroup{}, &drivers.Config{
		Endpoint: os.Args[2], PollInterval: time.Second, PollBatchSize: 500,
		CompactTimeout: time.Minute, CompactBatchSize: 1000,
		// By default it opens a connection for each call, and a PostgreSQL allows 100.
		ConnectionPoolConfig: generic.ConnectionPoolConfig{MaxIdle: 32, MaxOpen: 32},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := backend.Start(ctx); err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	grpcServer := grpc.NewServer()
	server.New(backend, "http", 5*time.Second, "3.6.11").Register(grpcServer)
	log.Fatal(grpcServer.Serve(listener))
}
