package scenario

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
)

// A recorder turns observations into figures.
type recorder struct {
	now  time.Duration
	last *Observation

	pods   *podTracker
	fleet  fleetTracker
	sample record.Sample
	series []record.Sample

	allRunning bool
	// changedAt is when an instance last came or went.
	changedAt time.Duration

	// What follows starts afresh with each measure step.
	measuredFrom time.Duration
	totals       record.Totals
	costSeconds  float64
	lowestFree   map[string]int
	events       map[Event]bool
	// schedulingFailure is the autoscaler's last word on why a pod gets no node.
	schedulingFailure string
	// waitingFrom is when the first period began in which not all pods ran.
	waitingFrom *time.Duration
}

func newRecorder() *recorder {
	r := &recorder{last: &Observation{}, pods: newPodTracker()}
	r.measure()
	return r
}

// measure starts the totals afresh. An observation must follow.
func (r *recorder) measure() {
	r.measuredFrom, r.costSeconds, r.waitingFrom, r.sample.Evictions = r.now, 0, nil, 0
	r.totals = record.Totals{MeasuredFrom: seconds(r.now), AllRunningAfter: new(0.0), LowestReadyShares: map[string]float64{}}
	r.lowestFree, r.events = map[string]int{}, map[Event]bool{}
	r.pods.forget()
}

// observe takes in the state at now. What changed in it dates from since,
// which is earlier than now after an action that took time.
func (r *recorder) observe(o *Observation, since, now time.Duration) {
	elapsed := now - r.now
	r.costSeconds += r.sample.CostPerHour * elapsed.Seconds()
	r.pods.elapse(r.last.Pods, elapsed, &r.totals)
	r.now, r.last = now, o

	evictions := r.sample.Evictions + r.pods.depart(o.Departures, &r.totals)
	r.allRunning = r.pods.update(o, &r.totals)
	r.timeFirstWait(since)
	if launches, removals := r.fleet.update(o, now); launches+removals > 0 {
		r.totals.Launches += launches
		r.totals.Removals += removals
		r.changedAt = now
	}
	for _, event := range o.Events {
		r.events[Event{Kind: event.Kind, Reason: event.Reason, Message: event.Message}] = true
		if event.Reason == "FailedScheduling" && !schedulersCount.MatchString(event.Message) {
			r.schedulingFailure = event.Message
		}
	}
	for _, subnet := range o.Subnets {
		if lowest, ok := r.lowestFree[subnet.ID]; !ok || subnet.Free < lowest {
			r.lowestFree[subnet.ID] = subnet.Free
		}
	}
	r.takeSample(evictions)
}

func (r *recorder) timeFirstWait(since time.Duration) {
	switch {
	case !r.allRunning && r.waitingFrom == nil:
		r.waitingFrom, r.totals.AllRunningAfter = &since, nil
	case r.allRunning && r.totals.AllRunningAfter == nil:
		r.totals.AllRunningAfter = new(seconds(r.now - *r.waitingFrom))
	}
}

func (r *recorder) takeSample(evictions int) {
	var phases [Running + 1]int
	for _, pod := range r.last.Pods {
		phases[pod.Phase]++
	}
	s := record.Sample{
		Running: phases[Running], Starting: phases[Starting], Pending: phases[Pending], Stuck: phases[Stuck],
		Nodes: len(r.last.Nodes), Instances: len(r.last.Instances), Evictions: evictions,
	}
	for _, instance := range r.last.Instances {
		s.CostPerHour += instance.PricePerHour
	}
	r.totals.PeakCostPerHour = max(r.totals.PeakCostPerHour, s.CostPerHour)
	r.totals.PeakInstances = max(r.totals.PeakInstances, s.Instances)
	r.totals.PeakStuck = max(r.totals.PeakStuck, s.Stuck)

	s.Seconds = r.sample.Seconds
	changed := s != r.sample
	s.Seconds = seconds(r.now)
	r.sample = s
	switch n := len(r.series); {
	case n > 0 && !changed:
	case n > 0 && int(r.series[n-1].Seconds) == int(s.Seconds):
		r.series[n-1] = s
	default:
		r.series = append(r.series, s)
	}
}

// summary returns the figures so far. It shares nothing that will change.
func (r *recorder) summary() record.Summary {
	s := record.Summary{
		Sample: r.sample, Totals: r.totals,
		Fleet: fleet(r.last), ZoneShares: zoneShares(r.last.Instances), Subnets: slices.Clone(r.last.Subnets),
		LargestNodeShare: largestShare(r.last.Instances), OneNodeWorkloads: oneNodeWorkloads(r.last.Pods),
	}
	if r.last.NodeUse != nil {
		s.NodeUse = r.last.NodeUse()
	}
	s.LowestReadyShares = maps.Clone(s.LowestReadyShares)
	s.MeanCostPerHour = s.CostPerHour
	if span := r.now - r.measuredFrom; span > 0 {
		s.MeanCostPerHour = r.costSeconds / span.Seconds()
	}
	for i := range s.Subnets {
		s.Subnets[i].LowestFree = r.lowestFree[s.Subnets[i].ID]
	}
	return s
}

// schedulersCount matches kube-scheduler's own FailedScheduling events.
var schedulersCount = regexp.MustCompile(`^(0/\d+ nodes are|no nodes) available`)
