package scenario

import (
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
)

// A podTracker follows pods and workloads from one observation to the next.
type podTracker struct {
	pods map[string]podHistory
	// heirs queues, by workload, the eviction counts that new pods inherit.
	heirs map[Workload][]int
	// reached is how many pods each workload has had running and still asks for.
	reached map[Workload]int
}

type podHistory struct {
	evictions int
	// waited is how long the pod has been waiting to run.
	waited time.Duration
}

func newPodTracker() *podTracker {
	return &podTracker{pods: map[string]podHistory{}, heirs: map[Workload][]int{}, reached: map[Workload]int{}}
}

// forget drops the histories, so that counting starts afresh.
func (b *podTracker) forget() {
	for uid := range b.pods {
		b.pods[uid] = podHistory{}
	}
	clear(b.heirs)
}

// elapse lets time pass for pods as they were last seen.
func (b *podTracker) elapse(pods []Pod, d time.Duration, t *record.Totals) {
	for _, pod := range pods {
		if pod.Phase == Running {
			continue
		}
		history := b.pods[pod.UID]
		history.waited += d
		b.pods[pod.UID] = history
		t.PendingPodSeconds += d.Seconds()
		t.LongestPendingSeconds = max(t.LongestPendingSeconds, seconds(history.waited))
	}
}

// depart records departures and returns how many were evictions.
func (b *podTracker) depart(departures []Departure, t *record.Totals) (evictions int) {
	for _, d := range departures {
		count := b.pods[d.UID].evictions
		switch d.Cause {
		case Evicted:
			count++
			evictions++
			t.MostEvictionsOfOnePod = max(t.MostEvictionsOfOnePod, count)
		case Lost:
			t.LostPods++
		case Drained:
		}
		b.heirs[d.Workload] = append(b.heirs[d.Workload], count)
	}
	return evictions
}

// update takes in the pods that exist now, and reports whether all are running.
func (b *podTracker) update(o *Observation, t *record.Totals) (allRunning bool) {
	allRunning = true
	running := make(map[Workload]int, len(o.Replicas))
	pods := make(map[string]podHistory, len(o.Pods))
	for _, pod := range o.Pods {
		history, known := b.pods[pod.UID]
		if queue := b.heirs[pod.Workload]; !known && len(queue) > 0 {
			history.evictions, b.heirs[pod.Workload] = queue[0], queue[1:]
		}
		if pod.Phase == Running {
			history.waited = 0
			running[pod.Workload]++
		} else {
			allRunning = false
		}
		pods[pod.UID] = history
	}
	b.pods = pods

	reached := make(map[Workload]int, len(o.Replicas))
	for workload, replicas := range o.Replicas {
		n := min(running[workload], replicas)
		allRunning = allRunning && running[workload] == replicas
		if reached[workload] = min(replicas, max(n, b.reached[workload])); reached[workload] == 0 {
			continue
		}
		share := float64(n) / float64(reached[workload])
		if lowest, ok := t.LowestReadyShares[workload.Name]; !ok || share < lowest {
			t.LowestReadyShares[workload.Name] = share
		}
	}
	b.reached = reached
	return allRunning
}
