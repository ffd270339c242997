package node

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// scheduledTimeSuffix matches the minute that a CronJob appends to its Jobs' names.
var scheduledTimeSuffix = regexp.MustCompile(`-\d{8}$`)

// runTimes draws pods' run times. It is safe for concurrent use.
//
// Each workload has its own sequence, which depends on the seed and its name but
// not on its pods' random names. So the nth pod of a Job or CronJob to start runs
// equally long in the sandbox and the simulator, whatever other workloads do.
type runTimes struct {
	seed uint64
	warn func(text string)

	mu        sync.Mutex
	sequences map[string]*rand.Rand
	warned    map[string]bool
}

func newRunTimes(seed uint64, warn func(text string)) *runTimes {
	return &runTimes{seed: seed, warn: warn, sequences: map[string]*rand.Rand{}, warned: map[string]bool{}}
}

// draw returns how long a pod that starts now will run, or false if it runs until it is deleted.
func (r *runTimes) draw(pod *corev1.Pod) (runTime time.Duration, finite bool) {
	text, annotated := pod.Annotations[scenario.RunTimeAnnotation]
	if !annotated {
		return 0, false
	}
	shortest, longest, err := parseRunTime(text)
	if err == nil && !canFinish(pod) {
		err = fmt.Errorf("want restartPolicy Never or OnFailure, not %s", cmp.Or(pod.Spec.RestartPolicy, corev1.RestartPolicyAlways))
	}
	owner := scenario.WorkloadOf(pod)
	workload := cmp.Or(owner.Kind, "Pod") + " " + owner.Name
	key := scheduledTimeSuffix.ReplaceAllString(workload, "")

	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err != nil:
		if !r.warned[key] {
			r.warned[key] = true
			r.warn(fmt.Sprintf("%s will never finish: annotation %s: %v", workload, scenario.RunTimeAnnotation, err))
		}
		return 0, false
	case r.sequences[key] == nil:
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(key))                                 // A hash's Write never fails.
		r.sequences[key] = rand.New(rand.NewPCG(r.seed, hash.Sum64())) //nolint:gosec // Runs must be repeatable.
	}
	return shortest + time.Duration(r.sequences[key].Int64N(int64(longest-shortest)+1)), true
}

// parseRunTime reads a value of [scenario.RunTimeAnnotation].
func parseRunTime(text string) (shortest, longest time.Duration, err error) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	shortest, fromErr := scenario.ParseDuration(strings.TrimSpace(from))
	longest, toErr := scenario.ParseDuration(strings.TrimSpace(to))
	if fromErr != nil || toErr != nil || shortest > longest {
		return 0, 0, fmt.Errorf("want a duration such as 10m, or a range from short to long such as 2m-15m, not %.80q", text)
	}
	return shortest, longest, nil
}

// canFinish reports whether a pod ends when its containers succeed.
func canFinish(pod *corev1.Pod) bool {
	return pod.Spec.RestartPolicy == corev1.RestartPolicyNever || pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
}
