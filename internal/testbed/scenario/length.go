package scenario

import "time"

// Length returns the least time that the timeline takes: that of a run in
// which no step waits for a state or for an expectation.
func (s *Scenario) Length() time.Duration {
	var now, measuredFrom time.Duration
	for i := range s.Timeline {
		step := &s.Timeline[i]
		now = min(MaxDuration+1, step.startsAt(measuredFrom, now))
		now = min(MaxDuration+1, now+step.length())
		if step.Measure {
			measuredFrom = now
		}
	}
	return now
}

// startsAt returns when a step starts, given the time from which At counts and the end of the step before.
func (s *Step) startsAt(origin, previousEnd time.Duration) time.Duration {
	return max(origin+s.At.Std(), previousEnd+s.After.Std())
}

// length returns the least time from a step's start until the next step may start.
func (s *Step) length() time.Duration {
	switch {
	case s.Wait != nil:
		return s.Wait.For.Std()
	case s.Waves != nil:
		return time.Duration(min(float64(s.Waves.Count-1)*float64(s.Waves.Every), float64(2*MaxDuration)/1.5))
	}
	return 0
}
