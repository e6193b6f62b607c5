package main

import (
	"sync"
	"sync/atomic"
	"time"
)

// settleTime lets a server finish the work that it put off, which then counts as its own and not its rival's.
const settleTime = 150 * time.Millisecond

// A load is a number of callers, each of which makes its next call when the last is answered.
type load struct {
	callers  int
	duration time.Duration // -duration if zero.
	// newCall makes one caller's call, which owns and reuses its messages, and checks its answer.
	newCall func(caller int) func()
	// revisions is how far each call must move the store's revision.
	revisions int64
	// drain, if set, waits for what the calls so far have caused. The clock runs meanwhile.
	drain func(calls int64)
}

// steady makes a trial of a load.
func (d *deployment) steady(l load) trial {
	if l.duration == 0 {
		l.duration = options.duration
	}
	calls := make([]func(), l.callers)
	for caller := range calls {
		calls[caller] = l.newCall(caller)
	}
	var total int64
	drive := func(duration time.Duration) (*histogram, time.Duration) {
		revision, start := d.revision(), time.Now()
		latencies := closedLoop(calls, start.Add(duration))
		if total += latencies.count(); l.drain != nil {
			l.drain(total)
		}
		elapsed := time.Since(start)
		// kine's revisions have gaps, and t4 spends some on leases.
		if d.server == raftless || d.server == etcd {
			d.expect("the number of new revisions", d.revision()-revision, latencies.count()*l.revisions)
		}
		time.Sleep(settleTime)
		return latencies, elapsed
	}
	return func() []figure {
		if !d.warm {
			drive(options.duration / 2 * time.Duration(len(d.nodes))) // Each node compiles its own code.
			d.warm = true
		}
		cpuBefore := d.cpu()
		latencies, elapsed := drive(l.duration)
		return append([]figure{
			rate(throughput, latencies.count(), elapsed),
			milliseconds(p99, latencies.quantile(0.99)),
			cpuPer(cpuPerCall, d.cpu()-cpuBefore, latencies.count()),
		}, d.memory()...)
	}
}

// alone makes a trial of one caller's read.
func (d *deployment) alone(read func()) trial {
	return d.steady(load{callers: 1, newCall: func(int) func() { return read }})
}

func closedLoop(calls []func(), end time.Time) *histogram {
	var latencies histogram
	var callers sync.WaitGroup
	for _, call := range calls {
		callers.Go(func() {
			for start := time.Now(); ; {
				call()
				now := time.Now()
				latencies.record(now.Sub(start))
				if start = now; now.After(end) {
					return
				}
			}
		})
	}
	callers.Wait()
	return &latencies
}

// share hands the numbers from first up to end to callers, and returns how long they took.
func share(callers, first, end int, newCall func(caller int) func(index int)) time.Duration {
	var taken atomic.Int64
	var running sync.WaitGroup
	start := time.Now()
	for caller := range callers {
		running.Go(func() {
			call := newCall(caller)
			for {
				index := first + int(taken.Add(1)) - 1
				if index >= end {
					return
				}
				call(index)
			}
		})
	}
	running.Wait()
	return time.Since(start)
}

// pace is a light load that does not wait for answers, so that a stall delays every call that meets it.
// It goes on until stop, which waits for the calls in flight and returns how long each took.
func pace(call func(index int)) (stop func() *histogram) {
	var latencies histogram
	var running sync.WaitGroup
	var stopped atomic.Bool
	running.Go(func() {
		ticker := time.NewTicker(5 * time.Millisecond)
		defer ticker.Stop()
		for index := 0; index == 0 || !stopped.Load(); index++ {
			running.Go(func() {
				start := time.Now()
				call(index)
				latencies.record(time.Since(start))
			})
			<-ticker.C
		}
	})
	return func() *histogram {
		stopped.Store(true)
		running.Wait()
		return &latencies
	}
}
