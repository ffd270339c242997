package scenario

import (
	"maps"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
)

// lowerBoundEvery is the least time between two calls of [Observation.LowerBound].
const lowerBoundEvery = 5 * time.Second

// A recorder turns observations into figures.
type recorder struct {
	// start is the time on the world's clock from which now counts.
	start time.Time
	now   time.Duration
	last  *Observation

	pods    *podTracker
	daemons daemonTracker
	fleet   fleetTracker
	spot    spotTracker
	sample  record.Sample
	series  []record.Sample

	allRunning, poolWasReady, nodeJoined bool
	// endedAtOnce is set at the end of a run that let no time pass.
	endedAtOnce bool
	// changedAt is when an instance last came or went.
	changedAt time.Duration
	// lowerBound is in dollars an hour. It stands until lowerBoundUntil.
	lowerBound      float64
	lowerBoundUntil time.Duration
	// schedulingFailure is the controller's last FailedScheduling message for any pod.
	schedulingFailure string

	// What follows starts afresh with each measure step.
	measuredFrom time.Duration
	totals       record.Totals
	// costSeconds and boundSeconds add up dollars an hour, times seconds.
	costSeconds, boundSeconds float64
	lowestFree                map[string]int
	// events holds the messages of the events that the scenario's expectations ask about.
	events map[EventMatch]map[string]bool
	// waitingFrom is when the first period began in which not all pods ran.
	waitingFrom *time.Duration
}

func newRecorder() *recorder {
	r := &recorder{last: &Observation{}, pods: newPodTracker(), daemons: daemonTracker{}, events: map[EventMatch]map[string]bool{}}
	r.measure()
	return r
}

// keepEvents has the recorder keep the events that the expectations ask about. A long run has too many to keep all.
func (r *recorder) keepEvents(expectations []*Expectation) {
	for _, e := range expectations {
		for _, match := range slices.Concat(e.Events, e.NoEvents) {
			r.events[match] = map[string]bool{}
		}
	}
}

// measure starts the totals afresh. An observation must follow.
func (r *recorder) measure() {
	r.measuredFrom, r.costSeconds, r.boundSeconds, r.lowerBoundUntil, r.waitingFrom, r.sample.Evictions = r.now, 0, 0, 0, nil, 0
	r.totals = record.Totals{
		MeasuredFrom: seconds(r.now), AllRunningAfter: new(0.0), EvictionsByCause: map[string]int{},
		LowestReadyShares: map[string]float64{}, LowestDisruptionShares: map[string]float64{},
	}
	r.lowestFree = map[string]int{}
	for _, messages := range r.events {
		clear(messages)
	}
	r.pods.reset()
	r.spot.reset()
	clear(r.daemons)
}

// observe takes in the state at now. What changed in it dates from since,
// which is earlier than now after an action that took time.
func (r *recorder) observe(o *Observation, since, now time.Duration) {
	elapsed, before := now-r.now, r.last
	r.addCost(now)
	r.pods.elapse(elapsed, &r.totals)
	r.pods.dropUnreplaced(now)
	r.daemons.update(o.PendingDaemons, elapsed, &r.totals)
	r.spot.update(o.Instances, elapsed)
	r.now, r.last, r.poolWasReady = now, o, r.poolWasReady || hasReadyPool(o)
	r.nodeJoined = r.nodeJoined || len(o.Nodes) > 0

	if launches, removals := r.fleet.update(o, now); launches+removals > 0 {
		r.totals.Launches += launches
		r.totals.Removals += removals
		r.changedAt = now
	}
	evictions := r.sample.Evictions
	for _, d := range o.Departures {
		if pod := r.pods.depart(d, now, &r.totals); d.Cause == Evicted {
			evictions++
			r.totals.EvictionsByCause[r.fleet.evictionCause(pod)]++
		}
	}
	r.totals.FailedJobs += o.FailedJobs
	r.pods.update(before.Pods, o.Pods, &r.totals)
	r.allRunning = r.pods.updateWorkloads(o, &r.totals)
	r.timeFirstWait(since)
	for _, event := range o.Events {
		r.noteEvent(event)
	}
	for _, subnet := range o.Subnets {
		if lowest, ok := r.lowestFree[subnet.ID]; !ok || subnet.Free < lowest {
			r.lowestFree[subnet.ID] = subnet.Free
		}
	}
	r.takeSample(evictions)
}

// addCost adds the cost and the lower bound from the last observation until now.
// A burst of changes does not renew the bound each time, but a state that lasts always does.
func (r *recorder) addCost(now time.Duration) {
	if now > max(r.now, r.lowerBoundUntil) && r.last.LowerBound != nil && r.last.Bill == nil {
		r.lowerBound, r.lowerBoundUntil = r.last.LowerBound(), max(r.now, r.lowerBoundUntil)+lowerBoundEvery
	}
	elapsed := (now - r.now).Seconds()
	r.costSeconds += r.sample.CostPerHour * elapsed
	r.boundSeconds += r.lowerBound * elapsed
}

func (r *recorder) noteEvent(event Event) {
	r.noteScheduling(event)
	for match, messages := range r.events {
		if match.matches(event) {
			messages[event.Message] = true
		}
	}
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
	phases := r.pods.phases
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
		r.series = record.AppendSample(r.series, s)
	}
}

// figures returns the totals so far, without the lists, the bill and its bound, which take time to make.
// It shares nothing that will change.
func (r *recorder) figures() record.Summary {
	s := record.Summary{Sample: r.sample, Totals: r.totals, ZoneShares: zoneShares(r.last.Instances), PendingDaemons: len(r.last.PendingDaemons)}
	s.ReleasedPods, s.EvictionsByCause = len(releasedPods(r.last.Pods)), maps.Clone(s.EvictionsByCause)
	s.LowestReadyShares, s.LowestDisruptionShares = maps.Clone(s.LowestReadyShares), maps.Clone(s.LowestDisruptionShares)
	r.spot.fill(&s)
	s.TotalCost = r.costSeconds / time.Hour.Seconds()
	if span := r.now - r.measuredFrom; span > 0 {
		// Rounding errors must not lift the mean of a steady cost above its peak.
		s.MeanCostPerHour, s.MeanLowerBoundPerHour = min(r.costSeconds/span.Seconds(), s.PeakCostPerHour), r.boundSeconds/span.Seconds()
	} else if s.MeanCostPerHour = s.CostPerHour; r.last.LowerBound != nil && r.last.Bill == nil {
		s.MeanLowerBoundPerHour = r.last.LowerBound()
	}
	if s.MeanLowerBoundPerHour > 0 {
		s.CostRatio = s.MeanCostPerHour / s.MeanLowerBoundPerHour
	}
	return s
}

// summary returns the figures with the lists.
func (r *recorder) summary() record.Summary {
	s := r.figures()
	s.Fleet, s.Subnets, s.PendingWorkloads = fleet(r.last), slices.Clone(r.last.Subnets), r.pendingWorkloads()
	s.LargestNodeShare, s.OneNodeWorkloads = largestShare(r.last.Instances), oneNodeWorkloads(r.last.Pods)
	r.fillBill(&s)
	if r.last.NodeUse != nil {
		s.NodeUse = r.last.NodeUse()
	}
	for i := range s.Subnets {
		s.Subnets[i].LowestFree = r.lowestFree[s.Subnets[i].ID]
	}
	return s
}

// finish puts all that has been recorded into a result.
func (r *recorder) finish(result *record.Result) {
	result.Summary, result.Series = r.summary(), r.series
	result.Lifetimes = append([]record.Lifetime{}, r.fleet.lifetimes...)
	r.explainNoNodes(result)
}
