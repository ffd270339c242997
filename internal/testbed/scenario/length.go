package scenario

import (
	"fmt"
	"time"
)

// Length returns the least time that a run takes: that of one in which no step
// waits for a state or for an expectation.
func (s *Scenario) Length() time.Duration {
	starts, length := startTimes(s.Timeline)
	if s.endAfter == 0 {
		return length
	}
	if i := s.lastMeasure(); i >= 0 {
		return starts[i] + s.endAfter
	}
	return s.endAfter
}

// EndAfter makes a run end that long after the timeline's last measure step, or
// after its start if it has none. Later steps are not taken, and later
// expectations not judged. If the timeline ends sooner, loads and repeats go on until then.
func (s *Scenario) EndAfter(d time.Duration) error {
	if d <= 0 || d > MaxDuration {
		return fmt.Errorf("a run cannot last %s", d)
	}
	s.endAfter = d
	return s.checkLength()
}

// lastMeasure returns the index of the timeline's last measure step, or -1.
func (s *Scenario) lastMeasure() int {
	i := len(s.Timeline) - 1
	for i >= 0 && !s.Timeline[i].Measure {
		i--
	}
	return i
}

// checkLength refuses a timeline of valid steps that lasts too long, or repeats too many.
func (s *Scenario) checkLength() error {
	length := s.Length()
	if length > MaxDuration {
		return fmt.Errorf("timeline: it lasts longer than the limit of %s", Duration(MaxDuration))
	}
	starts, _ := startTimes(s.Timeline)
	total := float64(len(s.Timeline))
	for i := range s.Timeline {
		repeat := s.Timeline[i].Repeat
		if repeat == nil || starts[i] > length {
			continue
		}
		if total += repeat.stepsTaken(length - starts[i]); total > MaxSteps {
			return fmt.Errorf("timeline[%d].repeat: it brings the run to about %.0f steps, more than the limit of %d", i, total, MaxSteps)
		}
	}
	return nil
}

// startTimes returns the earliest time at which each step starts, and at which the last ends.
func startTimes(steps []Step) (starts []time.Duration, end time.Duration) {
	var measuredFrom time.Duration
	starts = make([]time.Duration, len(steps))
	for i := range steps {
		starts[i] = min(tooLong, steps[i].startsAt(measuredFrom, end))
		end = min(tooLong, starts[i]+steps[i].length())
		if steps[i].Measure {
			measuredFrom = end
		}
	}
	return starts, end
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
		return capped(float64(s.Waves.Count-1) * float64(s.Waves.Every))
	}
	return 0
}

// tooLong stands for any time past [MaxDuration], and can be added to without overflow.
const tooLong = MaxDuration + time.Hour

func capped(nanoseconds float64) time.Duration {
	return time.Duration(min(nanoseconds, float64(tooLong)))
}
