package scenario

import (
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// A spotTracker follows how much of the fleet EC2 could take back.
type spotTracker struct {
	// largestPool and onDemand are shares of the vCPUs in the last observation.
	largestPool, onDemand float64
	vcpus                 int
	// The sums are of those shares times seconds, over the seconds in which there was an instance.
	largestPoolSum, onDemandSum, seconds float64
}

// update adds the time since the last observation, and takes in the instances that exist now.
func (t *spotTracker) update(instances []record.Instance, elapsed time.Duration) {
	if s := elapsed.Seconds(); t.vcpus > 0 {
		t.largestPoolSum, t.onDemandSum, t.seconds = t.largestPoolSum+t.largestPool*s, t.onDemandSum+t.onDemand*s, t.seconds+s
	}
	pools, largest, onDemand := map[[2]string]int{}, 0, 0
	for _, in := range instances {
		if in.CapacityType != ec2.Spot {
			onDemand += in.VCPUs
			continue
		}
		pool := [2]string{in.Type, in.Zone}
		pools[pool] += in.VCPUs
		largest = max(largest, pools[pool])
	}
	t.vcpus = onDemand
	for _, vcpus := range pools {
		t.vcpus += vcpus
	}
	t.largestPool, t.onDemand = float64(largest)/float64(max(1, t.vcpus)), float64(onDemand)/float64(max(1, t.vcpus))
}

// reset starts the means afresh.
func (t *spotTracker) reset() { t.largestPoolSum, t.onDemandSum, t.seconds = 0, 0, 0 }

// fill sets a summary's shares. Until time has passed, each mean is the present share.
func (t *spotTracker) fill(s *record.Summary) {
	s.LargestSpotPoolShare, s.OnDemandShare = t.largestPool, t.onDemand
	s.MeanLargestSpotPoolShare, s.MeanOnDemandShare = t.largestPool, t.onDemand
	if t.seconds > 0 {
		s.MeanLargestSpotPoolShare, s.MeanOnDemandShare = t.largestPoolSum/t.seconds, t.onDemandSum/t.seconds
	}
}
