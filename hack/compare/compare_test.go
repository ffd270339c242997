package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

var update = flag.Bool("update", false, "rewrite testdata/tables.md")

// An outcome is the part of a result that a test cares about.
type outcome struct {
	seconds, cost, mean, start, cpu, memory float64
	evictions, pending                      int
}

func (o outcome) result() *record.Result {
	r := &record.Result{Version: scenario.Version, Controller: &record.ProcessUsage{CPUSeconds: o.cpu, PeakMemoryMiB: o.memory}}
	r.Sample = record.Sample{Seconds: o.seconds, Running: 100 - o.pending, Pending: o.pending, Instances: 4, CostPerHour: o.cost, Evictions: o.evictions}
	r.MeanCostPerHour, r.PendingPodSeconds, r.Settled = o.mean, 100*o.start, new(o.seconds < 300)
	r.LargestNodeShare, r.OneNodeWorkloads, r.ZoneShares = 0.25, 2, map[string]float64{"a": 0.25, "b": 0.75}
	if o.pending == 0 {
		r.AllRunningAfter = &o.start
	}
	return r
}

func ran(s side, outcomes ...outcome) entry {
	e := entry{side: s}
	for _, o := range outcomes {
		e.runs = append(e.runs, o.result())
	}
	return e
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTablesShowMediansRangesAndMissedTargets(t *testing.T) {
	got := tables([]comparison{
		{benchmark{name: "web"}, 10, []entry{
			ran(dovetailSide, outcome{150, 10.5, 9, 20, 2, 90, 0, 0}, outcome{150, 10.2, 9, 22, 2, 90, 0, 0}, outcome{150, 11, 9, 30, 2, 90, 12, 0}),
			ran(defaultSide, outcome{300, 12, 13, 28, 20, 200, 180, 0}),
			ran(balancedSide, outcome{150, 10.5, 8, 21, 10, 200, 0, 0}),
		}},
		{benchmark{name: "waves", kind: change}, 10, []entry{
			ran(dovetailSide, outcome{200, 5, 5, 40, 2, 90, 34, 7}), ran(defaultSide, outcome{200, 12, 12, 30, 9, 200, 100, 0}),
		}},
		{benchmark{name: "alone"}, 10, []entry{ran(defaultSide, outcome{200, 12, 12, 30, 9, 200, 100, 0})}},
		{benchmark{name: "large", kind: scale}, 100, []entry{
			ran(dovetailSide, outcome{90, 105, 50, 90, 10, 331, 0, 0}), ran(defaultSide, outcome{150, 140, 70, 150, 100, 660, 0, 0}),
		}},
		{benchmark{name: "outage", kind: fault}, 0, []entry{ran(dovetailSide, outcome{}), ran(defaultSide, outcome{pending: 90})}},
	})
	file := filepath.Join("testdata", "tables.md")
	if *update {
		must(t, os.WriteFile(file, []byte(got), 0o644))
	}
	want, err := os.ReadFile(file)
	must(t, err)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("the tables differ (-want +got):\n%s", diff)
	}
}

func TestSettledCostIsTheLowestOfTheLastSpellWithEveryPodRunning(t *testing.T) {
	r := outcome{seconds: 300, cost: 15}.result()
	r.Series = []record.Sample{
		{Seconds: 10, Running: 100, CostPerHour: 8},   // too long ago
		{Seconds: 100, Running: 100, CostPerHour: 12}, // lasts into the spell
		{Seconds: 250, Running: 90, Pending: 10, CostPerHour: 9},
		{Seconds: 280, Running: 100, CostPerHour: 15},
	}
	if got := settledCost(r); got != 12 {
		t.Errorf("settled cost = %v, want 12", got)
	}
}

func TestAShorterRunKeepsPayingItsSettledCost(t *testing.T) {
	short, long := ran(dovetailSide, outcome{seconds: 100, cost: 10, mean: 6}), ran(defaultSide, outcome{seconds: 400, cost: 12, mean: 13})
	c := comparison{entries: []entry{short, long}}
	if ours, theirs := c.meanCost(short.runs[0]), c.meanCost(long.runs[0]); ours != 9 || theirs != 13 {
		t.Errorf("mean costs = %v and %v, want 9 and 13", ours, theirs)
	}
}

func TestRunsThatHaveAResultAreLeftOut(t *testing.T) {
	out := t.TempDir()
	must(t, os.Mkdir(filepath.Join(out, "web"), 0o755))
	must(t, save(filepath.Join(out, "web", "karpenter-1.json"), outcome{}.result()))
	for args, want := range map[string]string{
		"-run ^web/ -seeds 2":                 "[web/dovetail-1 web/balanced-1 web/dovetail-2 web/karpenter-2 web/balanced-2]",
		"-run ^web/karpenter -seeds 1":        "[]",
		"-run ^web/karpenter -seeds 1 -again": "[web/karpenter-1]",
		"-run ^large/":                        "[large/dovetail-1 large/karpenter-1]",
	} {
		o, err := parse(append(strings.Fields(args), "-out", out), io.Discard)
		if must(t, err); fmt.Sprint(o.jobs()) != want {
			t.Errorf("%s: runs %v, want %s", args, o.jobs(), want)
		}
	}
}

func TestEveryCaseLoadsAndNoWaitExceedsTheLimit(t *testing.T) {
	limit := scenario.Duration(time.Minute)
	for _, b := range benchmarks {
		opts, err := options{limit: limit.Std()}.sandboxOptions(job{b, balancedSide, 2})
		must(t, err)
		s := opts.Scenario
		tooLong := slices.ContainsFunc(s.Timeline, func(step scenario.Step) bool {
			return step.Wait != nil && step.Wait.Timeout > limit || step.Expect != nil && step.Expect.Within > limit
		})
		if tooLong || s.Expect != nil && s.Expect.Within > limit {
			t.Errorf("%s may wait for longer than %s", b.name, limit)
		}
		if s.Seed != 2 || s.Pools.ConsolidationPolicy != "Balanced" {
			t.Errorf("%s has seed %d and policy %q", b.name, s.Seed, s.Pools.ConsolidationPolicy)
		}
	}
}

func TestADamagedResultIsNamed(t *testing.T) {
	for _, text := range []string{`{"version":1,"contr`, `{"version":2,"controller":{}}`, `{"version":1}`} {
		_, err := read(fstest.MapFS{"web/dovetail-1.json": {Data: []byte(text)}}, benchmark{name: "web"})
		if err == nil || !strings.Contains(err.Error(), "web/dovetail-1.json") {
			t.Errorf("%s: got error %v, want one that names the file", text, err)
		}
	}
}

func TestKeptResultsGiveATableAndAPageWithNoRun(t *testing.T) {
	out := t.TempDir()
	must(t, os.Mkdir(filepath.Join(out, "ec2-outage"), 0o755))
	for _, name := range []string{"dovetail-1.json", "karpenter-1.json"} {
		must(t, save(filepath.Join(out, "ec2-outage", name), outcome{seconds: 60}.result()))
	}
	var printed bytes.Buffer
	must(t, run(t.Context(), []string{"-dovetail", os.Args[0], "-out", out, "-run", "^$"}, &printed, io.Discard))
	for _, name := range []string{"README.md", "ec2-outage.html"} {
		text, err := os.ReadFile(filepath.Join(out, name))
		if must(t, err); !bytes.Contains(text, []byte("Karpenter")) {
			t.Errorf("%s lacks Karpenter's run", name)
		}
	}
	if !strings.Contains(printed.String(), "## Faults") {
		t.Errorf("printed no table:\n%s", &printed)
	}
}

func TestBadArgumentsAreRefusedBeforeAnyRun(t *testing.T) {
	for args, want := range map[string]string{
		"":                                   "needs -peer and -peer-crds",
		"-peer /no/such/file -peer-crds .":   "-peer:",
		"-run (":                             "-run:",
		"-seeds 0":                           "must be above 0",
		"web":                                "selected with -run",
		"-run nothing-has-this-name":         "holds no result",
		"-dovetail /no/such/file -run ^web/": "-dovetail:",
	} {
		err := run(t.Context(), append([]string{"-dovetail", os.Args[0], "-out", t.TempDir()}, strings.Fields(args)...), io.Discard, io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got error %v, want one that says %q", args, err, want)
		}
	}
}
