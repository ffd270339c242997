package node_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// runTimes starts pods of those names together, and returns how long each ran.
func runTimes(t *testing.T, seed uint64, runTime string, names ...string) []time.Duration {
	t.Helper()
	r := newRig(t, setup{seed: seed})
	r.runUntil(60)
	for _, name := range names {
		r.bind(name, never, runTime).Spec.HostNetwork = true
	}
	r.runUntil(3600)
	var times []time.Duration
	for _, pod := range r.pods {
		if pod.Status.Phase != corev1.PodSucceeded {
			t.Fatalf("pod %s is %s", pod.Name, pod.Status.Phase)
		}
		ended := pod.Status.ContainerStatuses[0].State.Terminated
		times = append(times, ended.FinishedAt.Sub(ended.StartedAt.Time))
	}
	return times
}

func TestRunTimesAreUniformInTheirRange(t *testing.T) {
	var names []string
	for i := range 400 {
		names = append(names, fmt.Sprint("build.", i))
	}
	perMinute := map[int]int{}
	for _, d := range runTimes(t, 1, "2m-6m", names...) {
		perMinute[int(d.Minutes())]++
	}
	for minute := 2; minute < 6; minute++ {
		if n := perMinute[minute]; n < 70 || n > 130 || len(perMinute) != 4 {
			t.Fatalf("pods by whole minutes run: %v, want about 100 each of 2 to 5", perMinute)
		}
	}
}

func TestRunTimesDependOnSeedAndWorkloadOnly(t *testing.T) {
	want := runTimes(t, 1, "2m-15m", "build.a", "build.b")
	for name, c := range map[string]struct {
		got  []time.Duration
		same bool
	}{
		"other pod names":       {runTimes(t, 1, "2m - 15m", "build.x", "build.y"), true},
		"another workload too":  {runTimes(t, 1, "2m-15m", "lint.a", "build.a", "build.b")[1:], true},
		"the Jobs of a CronJob": {runTimes(t, 1, "2m-15m", "build-29000000.a", "build-29000005.a"), true},
		"another seed":          {runTimes(t, 2, "2m-15m", "build.a", "build.b"), false},
		"another workload":      {runTimes(t, 1, "2m-15m", "lint.a", "lint.b"), false},
	} {
		if slices.Equal(c.got, want) != c.same {
			t.Errorf("%s: got %v against %v, want same=%t", name, c.got, want, c.same)
		}
	}
}

func TestRunTimeWithNoEffectWarnsOnceAndNamesTheWorkload(t *testing.T) {
	for _, c := range []struct {
		policy        corev1.RestartPolicy
		runTime, want string
	}{
		{never, "10", `not "10"`}, {never, "soon", `not "soon"`}, {never, "-5m", `not "-5m"`}, {never, "5m-", `not "5m-"`},
		{never, "9m-2m", "from short to long"}, {never, "1m-2m-3m", `not "1m-2m-3m"`}, {never, "999999d", `not "999999d"`},
		{always, "1s", "want restartPolicy Never or OnFailure, not Always"}, {"", "1s", "not Always"},
	} {
		r := newRig(t, setup{})
		r.runUntil(60)
		r.log = nil
		r.bind("build.a", c.policy, c.runTime)
		r.bind("build.b", c.policy, c.runTime)
		r.runUntil(3600)
		const prefix = "62s warning: Job default/build will never finish: annotation dovetail.sh/run-time: "
		if len(r.log) != 3 || !strings.HasPrefix(r.log[0], prefix) || !strings.Contains(r.log[0], c.want) || r.log[2] != "62s build.b Running" {
			t.Errorf("%q with policy %q: got %q, want one warning with %q and two running pods", c.runTime, c.policy, r.log, c.want)
		}
	}
}
