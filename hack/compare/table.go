package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const preamble = `# Dovetail and Karpenter, side by side

Both ran on a real Kubernetes control plane, with an emulated AWS and simulated nodes. A cell holds the median of the
runs, and their range. Dovetail's is in bold where either Karpenter does better. CASE.html has each case's timelines.
A final cost is marked † if the fleet still changed in some run's last minute.
Other programs used at most %.1f%% of the machine's CPU time during any run.
`

// A column has a title and a cell for each side of a case.
type column struct {
	title string
	cell  func(comparison, entry) string
}

func numeric(title string, f figure, decimals int) column {
	return column{title, func(c comparison, e entry) string { return c.show(e, f, decimals) }}
}

var (
	naming = []column{
		{"Case", showCase},
		{"Controller", func(_ comparison, e entry) string { return e.side.title }},
		{"Runs", func(_ comparison, e entry) string { return strconv.Itoa(len(e.runs)) }},
	}
	effects = []column{
		numeric("Evictions", evictions, 0), numeric("Waiting, pod-s", waiting, 0), numeric("Of that, for a node", unscheduled, 0),
		numeric("Downtime, s", downtime, 0),
		{"Done after, s", showDone}, numeric("CPU, s", cpuSeconds, 1), numeric("MiB", peakMemory, 0),
	}

	arrivalColumns = slices.Concat(naming, []column{{"Final $/h", showFinalCost}, numeric("÷ bound", finalOverBound, 2)}, effects)
	changeColumns  = slices.Concat(naming, []column{numeric("Mean $/h", meanCost, 2), numeric("÷ bound", meanOverBound, 2)}, effects)
	faultColumns   = slices.Concat(naming, []column{
		numeric("Pods not running at the end", notRunning, 0), numeric("Most without an address", peakStuck, 0),
		numeric("Launches", launches, 0), numeric("Largest zone, % of vCPUs", largestZone, 0),
		{"Length, s", func(_ comparison, e entry) string { return fmt.Sprintf("%.0f", e.runs[0].Seconds) }},
	})
)

// showCase names a case in its first row.
func showCase(c comparison, e entry) string {
	switch {
	case e.side != c.entries[0].side:
		return ""
	case c.kind == fault:
		return "`" + c.name + "`"
	}
	return fmt.Sprintf("`%s`, %.0f min", c.name, c.span.Minutes())
}

func showFinalCost(c comparison, e entry) string {
	text := c.show(e, finalCost, 2)
	if slices.ContainsFunc(e.runs, stillChanging) {
		text += " †"
	}
	return text
}

func showDone(c comparison, e entry) string {
	if c.doneAfter == nil {
		return ""
	}
	return c.show(e, c.doneAfter, 0)
}

// tables words the whole comparison as Markdown.
func tables(all []comparison) string {
	var text strings.Builder
	fmt.Fprintf(&text, preamble, 100*highest(all, otherLoad))
	writeTable(&text, "Workloads that arrive at once", figureRows(all, arrivalColumns, arrival))
	writeTable(&text, "Clusters that change", figureRows(all, changeColumns, change))
	writeTable(&text, "Faults", figureRows(all, faultColumns, fault))
	writeTable(&text, "Other harm", harmRows(all))
	writeTable(&text, "How Karpenter was tuned", tuningRows(all))
	return text.String()
}

func highest(all []comparison, f figure) (most float64) {
	for _, c := range all {
		for _, e := range c.entries {
			most = max(most, slices.Max(e.values(f)))
		}
	}
	return most
}

// figureRows returns a header, and a row for each side of the cases of a kind.
func figureRows(all []comparison, columns []column, k kind) [][]string {
	rows := [][]string{nil}
	for _, col := range columns {
		rows[0] = append(rows[0], col.title)
	}
	for _, c := range all {
		if c.kind != k {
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

// harmRows lists what no run should have, wherever one did.
func harmRows(all []comparison) [][]string {
	rows := [][]string{{"Case", "Controller", "Crashes", "Lost pods", "Failed Jobs"}}
	for _, c := range all {
		for _, e := range c.entries {
			harmed := func(r *run) bool { return crashes(r)+lostPods(r)+failedJobs(r) > 0 }
			if slices.ContainsFunc(e.runs, harmed) {
				rows = append(rows, []string{"`" + c.name + "`", e.side.title, c.show(e, crashes, 0), c.show(e, lostPods, 0), c.show(e, failedJobs, 0)})
			}
		}
	}
	return rows
}

func tuningRows(all []comparison) [][]string {
	rows := [][]string{{"Case", "Settings"}}
	for _, c := range all {
		var texts []string
		for _, s := range c.tuning {
			texts = append(texts, s.text)
		}
		if c.entries[len(c.entries)-1].side == tunedSide {
			rows = append(rows, []string{"`" + c.name + "`", strings.Join(texts, "; ")})
		}
	}
	return rows
}

// writeTable writes nothing if there is only a header.
func writeTable(text *strings.Builder, title string, rows [][]string) {
	if len(rows) == 1 {
		return
	}
	fmt.Fprintf(text, "\n## %s\n\n", title)
	for i, row := range rows {
		fmt.Fprintf(text, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(text, "|%s\n", strings.Repeat("---|", len(row)))
		}
	}
}
