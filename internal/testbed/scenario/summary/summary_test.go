package summary_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/report/page"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario/summary"
)

func TestTextAndPageShowTheSameFigures(t *testing.T) {
	r := &record.Result{Interrupted: true, NoPoolReady: "no NodePool ever became ready"}
	r.Evictions, r.PendingDaemons = 7, 2
	r.PendingWorkloads = []record.PendingWorkload{{Kind: "Deployment", Name: "default/web", Pods: 3, Reason: "too big"}}
	r.Totals = record.Totals{
		TotalCost: 12.5, MeanLowerBoundPerHour: 2.25, CostRatio: 1.2, EvictionsByCause: map[string]int{"Drifted": 2, "Underutilized": 5},
		PeakPendingDaemons: 2, LongestPendingDaemonSeconds: 42,
		LowestReadyShares:        map[string]float64{"shop/cart": 0.4, "shop/db": 0.8, "shop/web": 0.4},
		LowestDisruptionShares:   map[string]float64{"shop/db": 0.8},
		Bill:                     &record.Bill{MeanBillPerHour: 3.75, CommitmentPerHour: 1.75, UnusedCommitmentPerHour: 1.25, AvoidablyUnusedShare: 0.015},
		MeanLargestSpotPoolShare: 0.17, MeanOnDemandShare: 0.31,
	}
	r.LargestSpotPoolShare, r.OnDemandShare = 0.19, 0.33
	var text, html strings.Builder
	if err := errors.Join(summary.Write(&text, r), page.Runs(&html, page.Run{Result: r})); err != nil {
		t.Fatal(err)
	}
	for _, part := range []string{
		"interrupted", "no NodePool ever became ready", "Deployment default/web", "too big", "$12.50", "$2.25", "is 1.20", "5 Underutilized, 2 Drifted", "42s", "40%", "80%",
		"shop/cart and 1 more", "shop/db", "$3.75", "$1.75", "$1.25", "1.5% of the commitment", "19%", "mean 17%", "33%", "mean 31%",
	} {
		if !strings.Contains(text.String(), part) {
			t.Errorf("the text lacks %q:\n%s", part, &text)
		}
		if _, body, _ := strings.Cut(html.String(), "<body>"); !strings.Contains(body, part) {
			t.Errorf("the page lacks %q", part)
		}
	}
}

func TestSurgesAndFailedJobsShowOnlyIfThereAreAny(t *testing.T) {
	for _, n := range []int{0, 2} {
		var text strings.Builder
		r := &record.Result{}
		r.Surges, r.FailedJobs = n, n
		if err := summary.Write(&text, r); err != nil {
			t.Fatal(err)
		}
		for _, row := range []string{"Surges", "Failed Jobs"} {
			if strings.Contains(text.String(), row) != (n > 0) {
				t.Errorf("the row %q is wrong for %d:\n%s", row, n, &text)
			}
		}
	}
}

func TestStatusLineAppearsLateAndGivesWayToOtherText(t *testing.T) {
	var terminal strings.Builder
	clock := clocktesting.NewFakeClock(time.Unix(0, 0))
	line := summary.NewStatusLine(&terminal, clock, 4*time.Hour)
	update := func(at time.Duration) func() {
		return func() { line.Update(record.Sample{Seconds: at.Seconds(), Nodes: 7, CostPerHour: 1.5}) }
	}
	const erase = "\r\x1b[K"
	for i, step := range []struct {
		after time.Duration
		do    func()
		want  string
	}{
		{time.Second, update(time.Minute), ""},
		{0, line.Erase, ""},
		{time.Second, update(time.Hour), erase + "1h0m0s of 4h0m0s (25%): 7 nodes, $1.50/h, 0 pods pending"},
		{time.Millisecond, update(2 * time.Hour), ""},
		{0, func() { fmt.Fprintln(line, "warning") }, erase + "warning\n"},
		{time.Second, update(5 * time.Hour), erase + "5h0m0s: 7 nodes, $1.50/h, 0 pods pending"},
		{0, line.Erase, erase},
	} {
		terminal.Reset()
		clock.Step(step.after)
		if step.do(); terminal.String() != step.want {
			t.Errorf("step %d wrote %q, want %q", i, &terminal, step.want)
		}
	}
}
