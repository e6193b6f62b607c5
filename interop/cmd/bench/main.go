// Command bench starts Raftless and etcd, drives them in turn with the same load, and compares them.
// Both flush every commit. Any error, or any result that is wrong, ends the run.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

// A row is one workload. prepare loads its data into fresh servers, and returns the part that is repeated.
type row struct {
	name, about  string
	layout       layout
	once         bool // Too long to repeat, or it uses its data up.
	raftlessOnly bool
	rivals       []string // Which of ceiling, kine and t4 can serve it.
	prepare      func(*deployment) trial
}

type trial func() []figure

type group struct {
	name string
	rows []row
}

func groups() []group {
	return []group{
		{"core", coreRows()},
		{"wide", wideRows()},
		{"long", longRows()},
		{"gateway", gatewayRows()},
		{"auth", authRows()},
		{"cluster", clusterRows()},
		{"failover", failoverRows()},
		{"leases", leaseRows()},
		{"kubernetes", kubernetesRows()},
	}
}

func main() {
	log.SetFlags(log.Ltime)
	flag.Usage = usage
	parseOptions()
	if options.fromPath != "" {
		report(readResults(options.fromPath))
		return
	}
	rows := selectRows(strings.Split(options.rows, ","))
	// The generator shares its cores with the server, so it collects garbage only when it has a lot.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(1 << 30)
	abortOnSignal()

	results := make([]result, len(rows))
	slots := make(chan struct{}, options.rowsAtOnce)
	var running sync.WaitGroup
	for i, row := range rows {
		slots <- struct{}{}
		running.Go(func() {
			results[i] = run(row)
			<-slots
		})
	}
	running.Wait()
	report(results)
}

func usage() {
	fmt.Fprintln(os.Stderr, "Usage: npm run bench -- [flags]")
	flag.PrintDefaults()
	for _, group := range groups() {
		fmt.Fprintf(os.Stderr, "\nGroup %s:\n", group.name)
		for _, row := range group.rows {
			fmt.Fprintf(os.Stderr, "  %-18s %s\n", row.name, row.about)
		}
	}
}

func selectRows(names []string) (selected []row) {
	for _, name := range names {
		before := len(selected)
		for _, group := range groups() {
			for _, row := range group.rows {
				if name == "all" || name == group.name || name == row.name {
					selected = append(selected, row)
				}
			}
		}
		if len(selected) == before {
			log.Fatalf("there is no row or group %q: -help lists them", name)
		}
	}
	return selected
}

// run alternates between the servers, and swaps which goes first, so that drift in the machine favours neither.
func run(row row) result {
	scope := newScope(row.name)
	defer scope.close()
	type contender struct {
		*deployment
		trial trial
	}
	var contenders []contender
	for _, server := range options.servers {
		if row.takes(server) {
			deployment := deploy(scope, server, row.layout)
			contenders = append(contenders, contender{deployment, row.prepare(deployment)})
		}
	}
	repeats := options.repeats
	if row.once {
		repeats = 1
	}
	result := result{Row: row.name}
	for range repeats {
		for _, contender := range contenders {
			figures := contender.trial()
			log.Printf("%s, %s: %s", row.name, contender.server, describe(figures))
			result.add(contender.server, figures)
		}
		slices.Reverse(contenders)
	}
	for _, contender := range contenders {
		contender.stop()
	}
	return result
}
