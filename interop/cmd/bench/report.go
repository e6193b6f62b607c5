package main

import (
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The figures of a steady load.
const (
	throughput      = "throughput"
	p99             = "p99"
	cpuPerCall      = "CPU per call"
	anonymousMemory = "anonymous memory"
	residentMemory  = "resident memory"
)

// perSecond is the one unit in which more is better.
const perSecond = "/s"

// A figure is one measurement from one trial.
type figure struct {
	name, unit string
	value      float64
}

func rate(name string, count int64, elapsed time.Duration) figure {
	return figure{name, perSecond, float64(count) / elapsed.Seconds()}
}

func milliseconds(name string, duration time.Duration) figure {
	return figure{name, "ms", duration.Seconds() * 1e3}
}

func cpuPer(name string, cpu time.Duration, count int64) figure {
	return figure{name, "µs", cpu.Seconds() * 1e6 / float64(count)}
}

func describe(figures []figure) string {
	var parts []string
	for _, f := range figures {
		parts = append(parts, fmt.Sprintf("%s %s %s", f.name, number(f.value), f.unit))
	}
	return strings.Join(parts, ", ")
}

// A series is one figure from every trial, by server.
type series struct {
	Name    string               `json:"name"`
	Unit    string               `json:"unit"`
	Samples map[string][]float64 `json:"samples"`
}

type result struct {
	Row     string    `json:"row"`
	Figures []*series `json:"figures"`
}

func (r *result) find(name string) *series {
	for _, s := range r.Figures {
		if s.Name == name {
			return s
		}
	}
	return nil
}

func (r *result) add(server string, figures []figure) {
	for _, f := range figures {
		if r.find(f.name) == nil {
			r.Figures = append(r.Figures, &series{f.name, f.unit, map[string][]float64{}})
		}
		samples := r.find(f.name).Samples
		samples[server] = append(samples[server], f.value)
	}
}

func report(results []result) {
	if options.small {
		fmt.Printf("All %d rows work. At this size their figures mean nothing.\n", len(results))
	} else {
		printTables(results)
	}
	if options.jsonPath != "" {
		text, err := json.MarshalIndent(savedRun{os.Args[1:], results}, "", "  ")
		exitOn(err)
		exitOn(os.WriteFile(options.jsonPath, text, 0o644))
	}
	if options.chartPath != "" {
		exitOn(os.WriteFile(options.chartPath, []byte(chart(results)), 0o644))
	}
}

type savedRun struct {
	Arguments []string `json:"arguments"`
	Results   []result `json:"results"`
}

func readResults(path string) []result {
	text, err := os.ReadFile(path)
	exitOn(err)
	var run savedRun
	exitOn(json.Unmarshal(text, &run))
	return run.Results
}

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func printTables(results []result) {
	columns := []string{throughput, p99, cpuPerCall, anonymousMemory, residentMemory}
	var loads, others, rivals [][]string
	for _, r := range results {
		calls := r.find(throughput)
		if calls != nil {
			loads = append(loads, []string{
				r.Row, calls.spread(raftless), calls.spread(etcd), calls.ratio(etcd), r.find(p99).pair(),
				r.find(cpuPerCall).pair(), r.find(anonymousMemory).pair(), r.find(residentMemory).pair(),
			})
		}
		for _, s := range r.Figures {
			if calls == nil || !slices.Contains(columns, s.Name) {
				others = append(others, []string{r.Row, s.Name, s.Unit, s.spread(raftless), s.spread(etcd), s.ratio(etcd)})
			}
			for _, rival := range []string{ceiling, kine, t4} {
				if len(s.Samples[rival]) > 0 && s.Name != anonymousMemory && s.Name != residentMemory {
					rivals = append(rivals, []string{r.Row, s.Name, s.Unit, rival, s.spread(rival), s.ratio(rival)})
				}
			}
		}
	}
	printTable(loads, "Row", "Raftless, calls/s", "etcd, calls/s", "Ratio", "p99, ms", "CPU per call, µs", "Anonymous, MB", "Resident, MB")
	printTable(others, "Row", "Figure", "Unit", "Raftless", "etcd", "Ratio")
	printTable(rivals, "Row", "Figure", "Unit", "Server", "Its figure", "Ratio")
	fmt.Println("Figures are medians, and ± is half their range. A pair is Raftless / etcd.")
	fmt.Println("A ratio above 1 favours Raftless, and its range is over runs made one after the other.")
}

func printTable(rows [][]string, headings ...string) {
	if len(rows) == 0 {
		return
	}
	for _, cells := range slices.Concat([][]string{headings, slices.Repeat([]string{"---"}, len(headings))}, rows) {
		fmt.Printf("| %s |\n", strings.Join(cells, " | "))
	}
	fmt.Println()
}

func (s *series) middle(server string) string {
	if len(s.Samples[server]) == 0 {
		return "–"
	}
	return number(median(s.Samples[server]))
}

func (s *series) pair() string { return s.middle(raftless) + " / " + s.middle(etcd) }

func (s *series) spread(server string) string {
	samples := s.Samples[server]
	if len(samples) < 2 {
		return s.middle(server)
	}
	return s.middle(server) + " ±" + number((slices.Max(samples)-slices.Min(samples))/2)
}

func (s *series) ratio(rival string) string {
	above, below := s.Samples[rival], s.Samples[raftless]
	if s.Unit == perSecond {
		above, below = below, above
	}
	isAmount := s.Unit == "" || s.Unit == "%"
	if isAmount || len(above) != len(below) || slices.Min(slices.Concat(above, below)) <= 0 {
		return "–"
	}
	text := fmt.Sprintf("%.2f", median(above)/median(below))
	if len(above) == 1 {
		return text
	}
	ratios := make([]float64, len(above))
	for i := range ratios {
		ratios[i] = above[i] / below[i]
	}
	return fmt.Sprintf("%s (%.2f–%.2f)", text, slices.Min(ratios), slices.Max(ratios))
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// number keeps every whole digit, and decimals up to three significant digits.
func number(value float64) string {
	if value == math.Trunc(value) {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'f', min(3, max(0, 2-int(math.Floor(math.Log10(math.Abs(value)))))), 64)
}
