package main

import (
	"flag"
	"log"
	"slices"
	"strings"
	"time"
)

var options struct {
	rows, backend                 string
	jsonPath, chartPath, fromPath string
	servers                       []string
	node, nodeArgs, raftlessArgs  string
	small                         bool
	rowsAtOnce, repeats           int
	callers, connections          int
	valueBytes                    int
	scale                         float64

	duration, longDuration, outage time.Duration
	keys, leases, dueLeases        int
	etcdLeases, etcdDueLeases      int
	leaseKeys, keptLeases          int
	keepAliveDuration, ttl         time.Duration
	soakDuration                   time.Duration
}

// smallDefaults make every row tiny. Flags that are given still win.
var smallDefaults = map[string]string{
	"rows": "all", "repeats": "1", "scale": "0.002", "callers": "16", "connections": "1", "leases": "2000000",
	"duration": "200ms", "long-duration": "500ms", "outage": "500ms", "keep-alive-duration": "16s", "ttl": "3s",
	"soak-duration": "3s", "servers": "raftless,etcd,ceiling",
}

func parseOptions() {
	o := &options
	flag.StringVar(&o.rows, "rows", "core", "rows and groups to run, with commas between them, or all")
	servers := flag.String("servers", "raftless,etcd", "any of raftless, etcd, ceiling, kine and t4. The last three run only the rows that they can")
	flag.StringVar(&o.backend, "backend", "sqlite", "for rows that fit both: sqlite (one node), or postgres, mysql or mariadb (three nodes beside three members)")
	flag.StringVar(&o.jsonPath, "json", "", "also write every sample to this `file`")
	flag.StringVar(&o.chartPath, "chart", "", "also draw the ratios of throughput in this SVG `file`")
	flag.StringVar(&o.fromPath, "from", "", "run nothing, and report the samples in this `file` from -json")
	flag.StringVar(&o.node, "node", "node", "the Node.js `binary`")
	flag.StringVar(&o.nodeArgs, "node-args", "", "arguments for Node.js, such as '--cpu-prof --cpu-prof-dir=/tmp/profiles'")
	flag.StringVar(&o.raftlessArgs, "raftless-args", "", "more flags for Raftless")
	flag.BoolVar(&o.small, "small", false, "run every row once, tiny and several at a time, only to check that it works")
	flag.IntVar(&o.repeats, "repeats", 5, "runs of each row on each server")
	flag.IntVar(&o.callers, "callers", 256, "calls in flight")
	flag.IntVar(&o.connections, "connections", 4, "gRPC connections to each node")
	flag.IntVar(&o.valueBytes, "value-bytes", 256, "size of a value, where the row does not name one")
	flag.Float64Var(&o.scale, "scale", 1, "multiplies every number of keys, leases and idle watchers")
	flag.DurationVar(&o.duration, "duration", 2*time.Second, "length of a run")
	flag.DurationVar(&o.longDuration, "long-duration", time.Minute, "length of put-long")
	flag.DurationVar(&o.outage, "outage", 8*time.Second, "how long a killed or frozen node stays away")
	flag.IntVar(&o.keys, "keys", 1_000_000, "keys in million-keys and join")
	flag.IntVar(&o.leases, "leases", 10_000_000, "leases in lease-fill and lease-fill-random")
	flag.IntVar(&o.etcdLeases, "etcd-leases", 2_000_000, "the most that etcd gets of -leases")
	flag.IntVar(&o.dueLeases, "due-leases", 1_000_000, "leases in lease-expiry")
	flag.IntVar(&o.etcdDueLeases, "etcd-due-leases", 50_000, "the most that etcd gets of -due-leases")
	flag.IntVar(&o.leaseKeys, "lease-keys", 1_000_000, "keys in lease-huge")
	flag.IntVar(&o.keptLeases, "kept-leases", 100_000, "leases in lease-keep-alive")
	flag.DurationVar(&o.keepAliveDuration, "keep-alive-duration", 10*time.Minute, "length of lease-keep-alive")
	flag.DurationVar(&o.soakDuration, "soak-duration", time.Hour, "length of soak")
	flag.DurationVar(&o.ttl, "ttl", 10*time.Second, "TTL in lease-overrun and soak, in whole seconds")
	flag.Parse()

	o.rowsAtOnce = 1
	if o.small {
		o.rowsAtOnce = 3
		flag.Visit(func(given *flag.Flag) { delete(smallDefaults, given.Name) })
		for name, value := range smallDefaults {
			if err := flag.Set(name, value); err != nil {
				log.Fatal(err)
			}
		}
	}
	o.servers = strings.Split(*servers, ",")
	switch {
	case flag.NArg() > 0:
		log.Fatalf("unexpected argument %q: choose rows with -rows", flag.Arg(0))
	case slices.ContainsFunc(o.servers, func(server string) bool { return !slices.Contains([]string{raftless, etcd, ceiling, kine, t4}, server) }):
		log.Fatal("-servers must be any of raftless, etcd, ceiling, kine and t4")
	case !slices.Contains([]string{"sqlite", "postgres", "mysql", "mariadb"}, o.backend):
		log.Fatal("-backend must be sqlite, postgres, mysql or mariadb")
	case min(o.repeats, o.callers, o.connections) < 1 || o.scale <= 0 || o.duration <= 0:
		log.Fatal("-repeats, -callers, -connections, -scale and -duration must be positive")
	case o.valueBytes < 0 || o.valueBytes > maxValueBytes:
		log.Fatalf("-value-bytes must be between 0 and %d", maxValueBytes)
	}
}

func scaled(count int) int { return max(1, int(float64(count)*options.scale)) }
