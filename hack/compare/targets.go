package main

import (
	"fmt"
	"math"
	"strings"
)

// A target bounds one of Dovetail's figures by a share of Karpenter's.
type target struct {
	name     string
	figure   figure
	decimals int
	share    float64
	// strict targets are missed by a tie.
	strict bool
}

func (c comparison) targets() []target {
	start := target{name: "all running after", figure: allRunningAfter, decimals: 1, share: 1}
	switch c.kind {
	case fault:
		return nil
	case scale:
		return []target{start, {name: "CPU", figure: cpuSeconds, decimals: 1, share: 0.1}, {name: "memory", figure: peakMemory, share: 0.5}}
	case change:
		start.name, start.figure = "mean wait", meanWait
	}
	return []target{
		{name: "settled cost", figure: settledCost, decimals: 2, share: 1, strict: true},
		{name: "evictions", figure: evictions, share: 1.0 / 3},
		{name: "mean cost", figure: c.meanCost, decimals: 2, share: 1},
		start,
	}
}

func (t target) met(ours, theirs float64) bool {
	const rounding = 1e-9
	if t.strict {
		return ours < t.share*theirs-rounding
	}
	return ours <= t.share*theirs+rounding && !math.IsInf(ours, 1)
}

// targetRows judges Dovetail against each other side, in the cases that both have run.
func targetRows(all []comparison) [][]string {
	rows := [][]string{{"Case", "Against", "Met", "Missed"}}
	for _, c := range all {
		if c.entries[0].side != dovetailSide || len(c.targets()) == 0 {
			continue
		}
		for _, peer := range c.entries[1:] {
			met, notMet := c.judge(c.entries[0], peer)
			rows = append(rows, []string{c.name, peer.side.title, strings.Join(met, "; "), strings.Join(notMet, "; ")})
		}
	}
	return rows
}

func (c comparison) judge(dovetail, peer entry) (met, notMet []string) {
	// A fleet is cheap for nothing if it leaves pods out.
	if left := dovetail.values(leftWaiting); left[len(left)-1] > 0 {
		notMet = append(notMet, fmt.Sprintf("**%.0f pods not running at the end**", left[len(left)-1]))
	}
	for _, t := range c.targets() {
		ours, theirs := dovetail.median(t.figure), peer.median(t.figure)
		text := fmt.Sprintf("%s %s to %s", t.name, number(ours, t.decimals), number(theirs, t.decimals))
		if t.met(ours, theirs) {
			met = append(met, text)
		} else {
			notMet = append(notMet, "**"+text+"**")
		}
	}
	return met, notMet
}
