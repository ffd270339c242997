package cloud

import (
	"context"
	"time"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

// Classes answers what a node class selects, and keeps what it owns in AWS.
//
// Every method calls AWS, so only the node class controller uses them; everyone
// else reads the class's status. A list comes whole and in a stable order, or
// not at all. An [*Unusable] error is a definite answer about the class; any
// other error means that there was no answer.
type Classes interface {
	ResolveSubnets(ctx context.Context, class *awsv1.EC2NodeClass) ([]awsv1.Subnet, error)
	ResolveSecurityGroups(ctx context.Context, class *awsv1.EC2NodeClass) ([]awsv1.SecurityGroup, error)
	// ResolveImages returns the best image for each kind of hardware, newest first.
	ResolveImages(ctx context.Context, class *awsv1.EC2NodeClass) ([]awsv1.AMI, error)
	// ResolveReservations also updates the class's [ClassFacts].
	ResolveReservations(ctx context.Context, class *awsv1.EC2NodeClass) ([]awsv1.CapacityReservation, error)
	// ResolvePlacementGroup records the selected group in the class's [ClassFacts].
	ResolvePlacementGroup(ctx context.Context, class *awsv1.EC2NodeClass) error
	// EnsureProfile returns the class's instance profile, making one for a role.
	EnsureProfile(ctx context.Context, class *awsv1.EC2NodeClass) (string, error)
	// DryRun checks that a launch of one choice would work, and makes no instance.
	// If dry runs are disabled, it only checks the user data.
	DryRun(ctx context.Context, spec LaunchSpec) error

	// ReportStale replaces the class's entries in [Inventory.Stale].
	ReportStale(class string, stale []Staleness)
	// Release deletes the launch templates and managed profiles of a class that
	// has no NodeClaims left.
	Release(ctx context.Context, class *awsv1.EC2NodeClass) error
	// Forget drops what the inventory holds about a class that is gone.
	Forget(class string)
	// SweepProfiles deletes the cluster's managed profiles that are not named in
	// keep, not new, and not attached to any instance.
	SweepProfiles(ctx context.Context, keep map[string]bool) error
}

// Unusable says why a class cannot launch nodes as it is written.
type Unusable struct {
	// Reason is a condition's reason.
	Reason, Message string
	// Code is EC2's error code, if EC2 refused a dry run.
	Code string
	// Empty reports that the answer listed nothing, as a failing API's may too.
	Empty bool
}

func (u *Unusable) Error() string { return u.Message }

// BlockNotice is how long before its end a capacity block is left. EC2 begins to
// end its instances 30 minutes before, and a drain needs some time of its own.
const BlockNotice = 40 * time.Minute

// Expiring reports whether a reservation is a capacity block that is about to end.
func Expiring(r awsv1.CapacityReservation, now time.Time) bool {
	return r.ReservationType == awsv1.ReservationTypeCapacityBlock && r.EndTime != nil && r.EndTime.Sub(now) <= BlockNotice
}
