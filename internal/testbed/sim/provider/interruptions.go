package provider

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/notice"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// visibilityTimeout is how long a message that is not acknowledged stays away.
const visibilityTimeout = 20 * time.Second

// Receive returns the messages that the queue holds now. It never waits.
func (p *Provider) Receive(context.Context) ([]cloud.Message, error) {
	if err := p.call("sqs:ReceiveMessage"); err != nil {
		return nil, err
	}
	var messages []cloud.Message
	for _, m := range p.account.Receive(math.MaxInt, visibilityTimeout) {
		notices, err := notice.Parse(m.Body)
		messages = append(messages, cloud.Message{Notices: notices, Err: err, Receipt: m.Receipt})
	}
	return messages, nil
}

// Acknowledge deletes a message from the queue.
func (p *Provider) Acknowledge(_ context.Context, message cloud.Message) error {
	if err := p.call("sqs:DeleteMessage"); err != nil {
		return err
	}
	p.account.DeleteMessage(message.Receipt)
	return nil
}

// Unhealthy lists the running instances that fail a status check or have an event scheduled, by instance.
func (p *Provider) Unhealthy(context.Context) ([]cloud.Notice, error) {
	if err := p.call("ec2:DescribeInstanceStatus"); err != nil {
		return nil, err
	}
	var notices []cloud.Notice
	check := func(id string, kind cloud.NoticeKind, since time.Time) {
		if !since.IsZero() && p.clock.Since(since) >= cloud.ImpairedFor {
			notices = append(notices, cloud.Notice{Kind: kind, InstanceID: id, Time: since, Detail: "reachability"})
		}
	}
	p.account.VisitInstances(func(in *ec2.Instance) {
		if in.State != ec2.Running {
			return
		}
		if in.Health.EventCode != "" {
			notices = append(notices, cloud.Notice{Kind: cloud.EventScheduled, InstanceID: in.ID, Time: p.clock.Now(), Detail: in.Health.EventCode})
		}
		check(in.ID, cloud.InstanceCheckFailed, in.Health.InstanceImpaired)
		check(in.ID, cloud.SystemCheckFailed, in.Health.SystemImpaired)
	})
	slices.SortStableFunc(notices, func(a, b cloud.Notice) int { return cmp.Compare(a.InstanceID, b.InstanceID) })
	return notices, nil
}

// Shifts lists no zone, since no step of a scenario starts a zonal shift.
func (p *Provider) Shifts(context.Context) ([]cloud.Shift, error) {
	return nil, p.call("arc-zonal-shift:GetManagedResource")
}
