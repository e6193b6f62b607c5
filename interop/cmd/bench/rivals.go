package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"raftless.test/harness"
)

// The servers that only some rows can use.
const (
	ceiling = "ceiling" // scripts/empty-server.ts. Its answers are canned, so they are not checked.
	kine    = "kine"    // On the same kind of database as Raftless. It takes only Kubernetes' txns.
	t4      = "t4"      // In its local mode.
)

const t4Package = "github.com/t4db/t4/cmd/t4@v1.1.17"

func (r row) takes(server string) bool {
	switch server {
	case raftless:
		return true
	case etcd:
		return !r.raftlessOnly
	}
	isSingle := r.layout == byFlag && options.backend == "sqlite"
	return slices.Contains(r.rivals, server) && (isSingle || server == kine)
}

func (d *deployment) startRival() *harness.Server {
	port, home := harness.FreePort(d.scope), d.TempDir()
	address := harness.Address(port)
	var args []string
	switch d.server {
	case ceiling:
		script := filepath.Join(harness.Root(d.scope), "build", "scripts", "empty-server.js")
		args = slices.Concat([]string{options.node}, strings.Fields(options.nodeArgs), []string{script, fmt.Sprint(port), home, fmt.Sprint(options.valueBytes)})
	case kine:
		// By default it does not flush SQLite's commits.
		endpoint := "sqlite://" + home + "/state.db?_journal=WAL&_busy_timeout=30000&_txlock=immediate&_synchronous=FULL"
		if d.database != nil {
			endpoint = d.database.URL()
		}
		args = []string{d.install("kine", "./sql"), address, endpoint}
	case t4:
		metrics := harness.Address(harness.FreePort(d.scope))
		args = []string{d.install("", t4Package), "run", "--data-dir", home, "--listen", address, "--metrics-addr", metrics, "--log-level", "error"}
	}
	listening := func() error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
		}
		return err
	}
	return &harness.Server{URL: "http://" + address, Process: harness.Start(d.scope, harness.Command{Name: d.server, Args: args, Ready: listening})}
}

// install builds a program into the cache, unless it is there. That takes minutes.
func (d *deployment) install(module, pkg string) string {
	directory := filepath.Join(harness.Cache(d.scope), "bench")
	program := filepath.Join(directory, filepath.Base(strings.Split(pkg, "@")[0]))
	if _, err := os.Stat(program); err != nil {
		harness.Run(d.scope, harness.Command{
			Dir:  filepath.Join(harness.Root(d.scope), "interop", module),
			Args: []string{"go", "install", "-buildvcs=false", pkg},
			Env:  []string{"GOBIN=" + directory},
		})
	}
	return program
}
