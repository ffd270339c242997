package scenario_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// Any text is either refused under the file's name, or is a scenario that runs the same way twice and ends on time.
func FuzzLoad(f *testing.F) {
	for _, name := range []string{sample, weekSample} {
		text, err := os.ReadFile(name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(strings.ReplaceAll(string(text), "version1-pool.yaml", "m.yaml"))
	}
	for _, timeline := range []string{
		busyDay,
		"apply: [" + webHPA("web", "maxReplicas: 12") + "], load: {points: [{at: 0s, level: 0}, {at: 1m, level: 1e6}]}",
		"repeat: {every: 1m, steps: [{apply: [m.yaml], waves: {count: 2, every: 1s}}, repeat: {every: 9s, times: 2, steps: [report: r]}]}",
		"wait: {for: 36500d}, wait: {for: 36500d}, wait: {for: 36500d}",
		"load: {cycle: {}, points: [{}]}, repeat: {steps: [{}]}",
	} {
		f.Add(header + "timeline: [" + timeline + "]")
	}
	f.Add("a: &a [*a]")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parse(text, services)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "s.yaml") {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		if s.Version != scenario.Version || s.Length() < 0 || s.Length() > scenario.MaxDuration {
			t.Fatalf("version %d with a length of %s was accepted", s.Version, s.Length())
		}
		for i := range s.Timeline {
			if s.Timeline[i].String() == "" {
				t.Fatalf("step %d has no description", i)
			}
		}
		if s.EndAfter(10*time.Minute) == nil && s.Length() <= 2*time.Hour {
			runTwice(t, s)
		}
	})
}

func runTwice(t *testing.T, s *scenario.Scenario) {
	first, second := new(fakeWorld), new(fakeWorld)
	result, err := first.run(t.Context(), s, scenario.Watcher{})
	if err == nil && len(result.Missed()) == 0 && first.at < s.Length() {
		t.Errorf("the run took %s, less than its length of %s", first.at, s.Length())
	}
	_, _ = second.run(t.Context(), s, scenario.Watcher{}) // The logs show any difference.
	if diff := cmp.Diff(first.log, second.log); diff != "" {
		t.Errorf("two runs differ (-first +second):\n%s", diff)
	}
}
