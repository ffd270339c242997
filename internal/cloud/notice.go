package cloud

import (
	"context"
	"time"
)

// Interruptions reports what AWS says is about to happen to instances. Notices
// may repeat, come out of order, and name instances of other clusters.
type Interruptions interface {
	// Receive waits up to 20 seconds for messages on the interruption queue. It
	// must not be called if no queue is configured. A message comes again until
	// it is acknowledged.
	Receive(ctx context.Context) ([]Message, error)
	// Acknowledge deletes a message from the queue.
	Acknowledge(ctx context.Context, message Message) error
	// Unhealthy lists the instances whose status checks have failed for two
	// minutes, or that have an event scheduled. It needs no queue.
	Unhealthy(ctx context.Context) ([]Notice, error)
	// Shifts lists the zones that the cluster is being shifted away from.
	Shifts(ctx context.Context) ([]Shift, error)
}

// ImpairedFor is how long a status check must have failed to count.
const ImpairedFor = 2 * time.Minute

// A Shift is a zonal shift or autoshift that is in force.
type Shift struct {
	Zone string
	// Until is zero for an autoshift, which lasts until AWS ends it.
	Until time.Time
}

// A Message is one message from the interruption queue.
type Message struct {
	// Notices has one entry per instance. It is empty for a message that calls
	// for nothing, which must be acknowledged all the same.
	Notices []Notice
	// Err says why the body could not be read, if so.
	Err error
	// Receipt identifies this delivery.
	Receipt string
}

// A Notice is one piece of news about one instance.
type Notice struct {
	Kind       NoticeKind
	InstanceID string
	// Time is when AWS sent the event, or when the check began to fail.
	Time time.Time
	// Detail is AWS's own word for it: a state, an action or an event code.
	Detail string
}

// A NoticeKind classifies a [Notice]. The values are those of the metrics' labels.
type NoticeKind string

// Kinds that come from the queue.
const (
	SpotInterrupted        NoticeKind = "spot_interrupted"
	RebalanceRecommended   NoticeKind = "rebalance_recommendation"
	ScheduledChange        NoticeKind = "scheduled_change"
	InstanceStopped        NoticeKind = "instance_stopped"
	InstanceTerminated     NoticeKind = "instance_terminated"
	ReservationInterrupted NoticeKind = "capacity_reservation_interrupted"
)

// Kinds that come from status checks.
const (
	InstanceCheckFailed NoticeKind = "instance_status"
	SystemCheckFailed   NoticeKind = "system_status"
	EventScheduled      NoticeKind = "event_status"
)
