package main

import (
	"fmt"
	"math"
	"strings"
)

// chart draws each row's throughput as a multiple of etcd's, on a logarithmic scale, with a mark at its ceiling.
func chart(results []result) string {
	const width, left, top, rowHeight, perDoubling, lowest, highest = 720, 120, 44, 24, 78.0, -2, 5
	x := func(ratio float64) float64 {
		return left + perDoubling*(min(max(math.Log2(ratio), lowest), highest)-lowest)
	}
	var rows strings.Builder
	y := top
	for _, r := range results {
		calls := r.find(throughput)
		if calls == nil || len(calls.Samples[etcd]) == 0 {
			continue
		}
		against := func(server string) float64 { return median(calls.Samples[server]) / median(calls.Samples[etcd]) }
		ratio, color := against(raftless), "#2563eb"
		if ratio < 1 {
			color = "#c26a05"
		}
		fmt.Fprintf(&rows, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", left-10, y+13, r.Row)
		fmt.Fprintf(&rows, `<rect x="%.0f" y="%d" width="%.0f" height="16" fill="%s"/>`+"\n", min(x(1), x(ratio)), y, math.Abs(x(ratio)-x(1)), color)
		fmt.Fprintf(&rows, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", width-8, y+13, number(ratio))
		if len(calls.Samples[ceiling]) > 0 {
			fmt.Fprintf(&rows, `<circle cx="%.0f" cy="%d" r="4" fill="#fff" stroke="#171a21"/>`+"\n", x(against(ceiling)), y+8)
		}
		y += rowHeight
	}
	var grid strings.Builder
	for power := lowest; power <= highest; power++ {
		at := x(math.Exp2(float64(power)))
		fmt.Fprintf(&grid, `<path d="M%.0f %dV%d" stroke="#d5d9e0"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%[5]g×</text>`+"\n",
			at, top-6, y, y+16, math.Exp2(float64(power)))
	}
	const title = "Throughput as a multiple of etcd's. A circle is an empty Node server's."
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13" fill="#171a21">
<title>%s</title>
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="%d" y="22">%[3]s</text>
%[5]s%[6]s</svg>
`, width, y+28, title, left, grid.String(), rows.String())
}
