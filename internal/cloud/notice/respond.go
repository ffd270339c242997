package notice

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// reclaimWait is how long capacity that EC2 is taking back is not bought again.
const reclaimWait = 3 * time.Minute

// warningTime is how long before it takes an instance back EC2 says so.
const warningTime = 2 * time.Minute

// A Response is what a notice calls for. No budget applies to it.
type Response struct {
	// Reason and Message are those of the event.
	Reason, Message string
	// Drain asks for the NodeClaim to be deleted, and Force for its pods not to be waited for.
	Drain, Force bool
	// Ends is when the instance stops whatever Dovetail does, or zero.
	Ends time.Time
	// AtRisk is when EC2 recommended a rebalance, or zero.
	AtRisk time.Time
	// Reclaimed reports that EC2 is taking back instances of this one's spot pool, or may soon.
	Reclaimed bool
	// Cooldowns must be recorded before the NodeClaim is deleted, so that its
	// replacement is bought elsewhere.
	Cooldowns []model.Cooldown
}

// Respond returns what a notice calls for, given the labels of its instance's NodeClaim.
func Respond(n cloud.Notice, labels map[string]string, now time.Time) Response {
	r := Response{Reason: "InstanceUnhealthy", Drain: true}
	cool := func(c model.Cooldown) {
		c.Code, c.Until = r.Reason, now.Add(reclaimWait)
		r.Cooldowns = append(r.Cooldowns, c)
	}
	reclaimed := cmp.Or(n.Time, now).Add(warningTime)
	switch n.Kind {
	case cloud.SpotInterrupted:
		r.Ends, r.Reclaimed = reclaimed, true
		r.Reason, r.Message = "SpotInterrupted", "EC2 takes the spot instance back within two minutes"
		// An empty field would cover everything.
		if name, zone := labels[corev1.LabelInstanceTypeStable], labels[corev1.LabelTopologyZone]; name != "" && zone != "" {
			cool(model.Cooldown{InstanceType: name, Zone: zone, CapacityType: model.Spot})
		}
	case cloud.ReservationInterrupted:
		r.Ends = reclaimed
		r.Reason, r.Message = "CapacityReservationInstanceInterrupted", "The reservation's owner takes the capacity back within two minutes"
		if id := labels[awsv1.LabelCapacityReservationID]; id != "" {
			cool(model.Cooldown{Reservation: id})
		}
	case cloud.RebalanceRecommended:
		r = Response{Reason: "SpotRebalanceRecommendation", Message: "EC2 warns that the spot instance is at risk of interruption"}
		r.AtRisk, r.Reclaimed = cmp.Or(n.Time, now), true
	case cloud.InstanceStopped:
		r.Reason, r.Message, r.Ends = "InstanceStopping", "The instance is "+n.Detail, now
	case cloud.InstanceTerminated:
		r.Reason, r.Message, r.Ends = "InstanceTerminating", "The instance is "+n.Detail, now
	case cloud.ScheduledChange, cloud.EventScheduled:
		r.Message = "AWS has scheduled " + n.Detail + " for the instance"
	case cloud.InstanceCheckFailed, cloud.SystemCheckFailed:
		r.Force = true
		r.Message = fmt.Sprintf("EC2's %s check (%s) has failed since %s", n.Detail, n.Kind, n.Time.UTC().Format(time.RFC3339))
	}
	return r
}
