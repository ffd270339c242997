package health

import "time"

// MayHaveLeaked reports whether an instance without a NodeClaim is old enough to
// be a leak. Another leader may still be recording a younger one's launch.
func MayHaveLeaked(launched, now time.Time) bool { return now.Sub(launched) >= 30*time.Second }

// MayTerminateUnknown reports whether so many instances, which have the cluster's
// tags but neither a NodeClaim nor a Node, are to be terminated as leaks. If they
// outnumber the cluster's NodeClaims they are more likely the fleet of another
// cluster with the same name, unless they are only a few.
func MayTerminateUnknown(instances, nodeClaims int) bool {
	const few = 3
	return instances <= max(few, nodeClaims)
}
