package aws_test

import (
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func TestAMessageComesAgainUntilItIsAcknowledged(t *testing.T) {
	r := newFixture(t)
	instance := r.launch(r.spec(r.class(""), model.Spot, "m5.large"))
	check(r.account.Interrupt(instance.ID, 2*time.Minute))
	warning := cloud.Notice{Kind: cloud.SpotInterrupted, InstanceID: instance.ID, Time: r.clock.Now(), Detail: "terminate"}
	receive := func() (notices []cloud.Notice, messages []cloud.Message) {
		messages = must(r.Receive(r.ctx))
		for _, m := range messages {
			notices = append(notices, m.Notices...)
		}
		return notices, messages
	}
	notices, _ := receive()
	want(t, "first delivery", notices, []cloud.Notice{warning})
	r.clock.Step(30 * time.Second)
	notices, messages := receive()
	want(t, "second delivery", notices, []cloud.Notice{warning})
	for _, m := range messages {
		check(r.Acknowledge(r.ctx, m))
	}
	r.clock.Step(30 * time.Second)
	want(t, "messages left", len(r.account.Receive(10, 0)), 0)
}

func TestAFailedCheckCountsAfterTwoMinutes(t *testing.T) {
	r := newFixture(t)
	class := r.class("")
	impaired, retiring := r.launch(r.spec(class, model.OnDemand, "m5.large")), r.launch(r.spec(class, model.OnDemand, "m5.large"))
	r.launch(r.spec(class, model.OnDemand, "m5.large"))
	check(r.account.SetHealth(impaired.ID, ec2.Health{SystemImpaired: r.clock.Now()}))
	check(r.account.ScheduleRetirement(retiring.ID, 24*time.Hour))
	kinds := func() map[string]cloud.NoticeKind {
		found := map[string]cloud.NoticeKind{}
		for _, n := range must(r.Unhealthy(r.ctx)) {
			found[n.InstanceID] = n.Kind
		}
		return found
	}
	r.clock.Step(119 * time.Second)
	want(t, "notices", kinds(), map[string]cloud.NoticeKind{retiring.ID: cloud.EventScheduled})
	r.clock.Step(time.Second)
	want(t, "notices", kinds(), map[string]cloud.NoticeKind{retiring.ID: cloud.EventScheduled, impaired.ID: cloud.SystemCheckFailed})
}

func TestAZonalShiftIsReportedByTheZonesName(t *testing.T) {
	r := newFixture(t)
	want(t, "shifts", must(r.Shifts(r.ctx)), nil)
	until := r.clock.Now().Add(time.Hour)
	r.server.SetZonalShift(zoneB, until)
	want(t, "shifts", must(r.Shifts(r.ctx)), []cloud.Shift{{Zone: zoneB, Until: until}})
}
