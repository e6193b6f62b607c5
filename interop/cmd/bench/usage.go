package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Fields of /proc/PID/stat, counted from the one after the command's name.
const statParent, statFirstTime, statLastTime = 1, 11, 14

const clockTick = 10 * time.Millisecond

// processes returns the stat fields of the nodes, of the database and of their children, by directory in /proc.
func (d *deployment) processes() map[string][]string {
	roots := map[string]bool{}
	for _, node := range d.nodes {
		roots[strconv.Itoa(node.Pid())] = node.Running()
	}
	if d.database != nil {
		roots[strconv.Itoa(d.database.Pid())] = true
	}
	dirs, err := filepath.Glob("/proc/[0-9]*")
	d.must(err)
	processes := map[string][]string{}
	for _, dir := range dirs {
		stat, _ := os.ReadFile(dir + "/stat") // Empty if the process has just ended.
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) > statLastTime && (roots[filepath.Base(dir)] || roots[fields[statParent]]) {
			processes[dir] = fields
		}
	}
	return processes
}

// cpu returns the user and system time spent so far, with that of children that have ended.
func (d *deployment) cpu() (total time.Duration) {
	for _, fields := range d.processes() {
		for _, field := range fields[statFirstTime : statLastTime+1] {
			ticks, err := strconv.Atoi(field)
			d.must(err)
			total += time.Duration(ticks) * clockTick
		}
	}
	return total
}

// awaitIdleness waits, for ten minutes at most, until the servers use under a fifth of a core.
func (d *deployment) awaitIdleness() {
	for deadline := time.Now().Add(10 * time.Minute); time.Now().Before(deadline); {
		before := d.cpu()
		time.Sleep(options.duration)
		if d.cpu()-before < options.duration/5 {
			return
		}
	}
}

// memory sums proportional sizes, so that the pages which PostgreSQL's processes share count once.
func (d *deployment) memory() []figure {
	kibibytes := map[string]float64{}
	for dir := range d.processes() {
		rollup, _ := os.ReadFile(dir + "/smaps_rollup") // Empty if the process has just ended.
		for line := range strings.Lines(string(rollup)) {
			var name string
			var size float64
			if _, err := fmt.Sscan(line, &name, &size); err == nil {
				kibibytes[name] += size
			}
		}
	}
	if kibibytes["Pss_Anon:"] == 0 {
		d.Fatalf("/proc/PID/smaps_rollup gives no Pss_Anon")
	}
	return []figure{
		{anonymousMemory, "MB", kibibytes["Pss_Anon:"] * 1024 / 1e6},
		{residentMemory, "MB", kibibytes["Pss:"] * 1024 / 1e6},
	}
}
