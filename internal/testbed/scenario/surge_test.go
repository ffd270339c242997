package scenario

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestASurgeCountsAsOneEviction(t *testing.T) {
	type figures struct {
		Ready, Disruption                 float64
		Surges, Released, Evictions, Most int
	}
	for _, tc := range []struct {
		name, states string
		want         figures
	}{
		{"under way", "1 a; 1 a* b?", figures{1, 1, 1, 1, 0, 0}},
		{"completed", "1 a; 1 a* b?; 1 a* b; 1 -a* b", figures{1, 1, 1, 0, 1, 1}},
		{"twice", "1 a; 1 a* b?; 1 a* b; 1 -a* b; 1 b* c?; 1 b* c; 1 -b* c", figures{1, 1, 2, 0, 2, 2}},
		{"after an eviction", "1 a; 1 -a b?; 1 b; 1 b*; 1 b* c; 1 -b* c", figures{0, 0, 1, 0, 2, 2}},
		{"between two observations", "1 a; 1 -a* b; 1 -b c", figures{1, 1, 1, 0, 2, 2}},
		{"the eviction is seen before the release", "1 a; 1 -a* a; 1 a* b; 1 b; 1 -b c", figures{1, 1, 1, 0, 2, 2}},
		{"evicted too early", "1 a; 1 a* b?; 1 -a* b?; 1 b", figures{0, 0, 1, 0, 1, 1}},
		{"evicted with no successor", "1 a; 1 a*; 1 -a*; 1 b; 1 -b c", figures{0, 0, 1, 0, 2, 2}},
		{"lost", "1 a; 1 a* b?; 1 !a* b?", figures{0, 0, 1, 0, 0, 0}},
		{"given back", "1 a; 1 a* b?; 1 a b?; 1 a", figures{1, 1, 1, 0, 0, 0}},
		{"given back, and the successor stays", "1 z; 1 -z a; 1 a* b; 1 b; 1 -b c", figures{1, 1, 1, 0, 2, 2}},
		{"given back, and both stay", "1 a; 1 a* b; 2 a b; 2 -a b c; 2 -b c d", figures{1, 1, 1, 0, 2, 1}},
		{"given back before a scale-up", "1 z; 1 -z a; 1 a*; 1 a; 2 a b; 2 -b a c", figures{1, 1, 1, 0, 2, 1}},
		{"a scale-up follows", "1 a; 1 a* b; 1 -a* b; 2 b c; 2 -c b d", figures{1, 1, 1, 0, 2, 1}},
		{"another replica never ran", "2 a b?; 2 a* b? c; 2 -a* b? c", figures{1, 1, 1, 0, 1, 1}},
	} {
		for _, shuffled := range []bool{false, true} {
			s := recordStates(t, "Deployment", tc.states, shuffled)
			got := figures{s.LowestReadyShare(), s.LowestDisruptionShare(), s.Surges, s.ReleasedPods, s.Evictions, s.MostEvictionsOfOnePod}
			if got != tc.want {
				t.Errorf("%s (shuffled: %t): got %+v, want %+v", tc.name, shuffled, got, tc.want)
			}
		}
	}
}

func TestSurgesAndFailedJobsCanBeExpected(t *testing.T) {
	r := newRecorder()
	r.observe(&Observation{Pods: []Pod{{UID: "a"}}, FailedJobs: 5}, 0, 0)
	r.measure()
	r.observe(&Observation{Pods: []Pod{{UID: "a", Released: true}}, FailedJobs: 2}, time.Second, time.Second)
	var e Expectation
	if err := json.Unmarshal([]byte(`{"surges": 1, "releasedPods": 0, "failedJobs": 2, "noLeaks": true}`), &e); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, v := range r.judge("expect", &e) {
		got = append(got, fmt.Sprint(v.Field, " ", v.Met))
	}
	want := []string{"expect.surges true", "expect.releasedPods false", "expect.failedJobs true", "expect.noLeaks false"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
