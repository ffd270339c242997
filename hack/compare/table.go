package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
)

const preamble = `# Dovetail and Karpenter, side by side

Both ran on a real Kubernetes control plane, with an emulated AWS and simulated nodes. Where there are several runs,
a cell holds their median and their range. A case's name links to its timelines.
`

const costNotes = `The settled cost is the lowest at which all pods ran in a run's last 90 seconds. The bound is that of ` + "`dovetail plan`" + `.
Means cover the span of the case's longest run; a shorter run is taken to stay at its settled cost. The wait is the
time that a pod spent not running, after evictions too. One-node workloads have several pods, all on one node.`

const targetNotes = `Dovetail's median, then Karpenter's. The targets are a lower settled cost, at most a third of the evictions at no higher
mean cost, pods running no later and, at scale, a tenth of the CPU time and half the memory.`

// A column has a title and a cell for each side of a case.
type column struct {
	title string
	cell  func(comparison, entry) string
}

func numeric(title string, f figure, decimals int) column {
	return column{title, func(_ comparison, e entry) string { return e.show(f, decimals) }}
}

var (
	naming = []column{
		{"Case", func(c comparison, _ entry) string { return fmt.Sprintf("[%s](%[1]s.html)", c.name) }},
		{"Controller", func(_ comparison, e entry) string { return e.side.title }},
		{"Runs", func(_ comparison, e entry) string { return strconv.Itoa(len(e.runs)) }},
	}
	overBound = column{"÷ bound", func(c comparison, e entry) string { return e.show(c.overBound, 3) }}
	shape     = []column{numeric("Nodes", instances, 0), numeric("Largest node, % of vCPUs", largestNode, 0), numeric("One-node workloads", oneNodeWorkloads, 0)}
	usage     = []column{numeric("CPU, s", cpuSeconds, 1), numeric("Peak MiB", peakMemory, 0)}

	costColumns = slices.Concat(naming, []column{
		{"Settled", countSettled}, numeric("Settled $/h", settledCost, 2), overBound,
		{"Mean $/h", func(c comparison, e entry) string { return e.show(c.meanCost, 2) }},
		numeric("Evictions", evictions, 0), {"All running after, s", showFirstStart}, numeric("Mean wait, s", meanWait, 1),
	}, shape, usage)
	scaleColumns = slices.Concat(naming, []column{
		numeric("All running after, s", allRunningAfter, 0), numeric("$/h then", settledCost, 2), overBound,
	}, shape, usage)
	faultColumns = slices.Concat(naming, []column{
		numeric("Pods running", running, 0), numeric("Not running", leftWaiting, 0), numeric("Most without an address", peakStuck, 0),
		numeric("Launches", launches, 0), numeric("Largest zone, % of vCPUs", largestZone, 0), numeric("Crashes", crashes, 0),
		numeric("Expectations missed", missed, 0),
	})
)

func countSettled(_ comparison, e entry) string {
	settled := slices.DeleteFunc(slices.Clone(e.runs), func(r *record.Result) bool { return r.Settled == nil || !*r.Settled })
	return strconv.Itoa(len(settled))
}

// showFirstStart is empty where pods come at several times.
func showFirstStart(c comparison, e entry) string {
	if c.kind == change {
		return ""
	}
	return e.show(allRunningAfter, 0)
}

// tables words the whole comparison as Markdown.
func tables(all []comparison) string {
	var text strings.Builder
	text.WriteString(preamble)
	writeTable(&text, "Cost", costNotes, figureRows(all, costColumns, arrival, change))
	writeTable(&text, "Scale", "Each run ends when all pods run.", figureRows(all, scaleColumns, scale))
	writeTable(&text, "Faults", "Counts of pods are those at the run's end.", figureRows(all, faultColumns, fault))
	writeTable(&text, "Targets", targetNotes, targetRows(all))
	return text.String()
}

// figureRows returns a header, and a row for each side of the cases of those kinds.
func figureRows(all []comparison, columns []column, kinds ...kind) [][]string {
	rows := [][]string{nil}
	for _, col := range columns {
		rows[0] = append(rows[0], col.title)
	}
	for _, c := range all {
		if !slices.Contains(kinds, c.kind) {
			continue
		}
		for _, e := range c.entries {
			var row []string
			for _, col := range columns {
				row = append(row, col.cell(c, e))
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// writeTable writes nothing if there is only a header.
func writeTable(text *strings.Builder, title, notes string, rows [][]string) {
	if len(rows) == 1 {
		return
	}
	fmt.Fprintf(text, "\n## %s\n\n%s\n\n", title, notes)
	for i, row := range rows {
		fmt.Fprintf(text, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(text, "|%s\n", strings.Repeat("---|", len(row)))
		}
	}
}
