package notice_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/notice"
)

func TestEventsBecomeNotices(t *testing.T) {
	const health = `{"service": %q, "eventTypeCategory": %q, "affectedEntities": [{"entityValue": "i-1"}, {"entityValue": "vol-1"}]}`
	for _, c := range []struct {
		source, title, detail string
		want                  cloud.NoticeKind
	}{
		{"aws.ec2", "EC2 Spot Instance Interruption Warning", `{"instance-id": "i-1"}`, cloud.SpotInterrupted},
		{"aws.ec2", "EC2 Instance Rebalance Recommendation", `{"instance-id": "i-1"}`, cloud.RebalanceRecommended},
		{"aws.ec2", "EC2 Capacity Reservation Instance Interruption Warning", `{"instance-id": "i-1"}`, cloud.ReservationInterrupted},
		{"aws.ec2", "EC2 Instance State-change Notification", `{"instance-id": "i-1", "state": "stopping"}`, cloud.InstanceStopped},
		{"aws.ec2", "EC2 Instance State-change Notification", `{"instance-id": "i-1", "state": "shutting-down"}`, cloud.InstanceTerminated},
		{"aws.ec2", "EC2 Instance State-change Notification", `{"instance-id": "i-1", "state": "running"}`, ""},
		{"aws.health", "AWS Health Event", fmt.Sprintf(health, "EC2", "scheduledChange"), cloud.ScheduledChange},
		{"aws.health", "AWS Health Event", fmt.Sprintf(health, "EC2", "issue"), ""},
		{"aws.health", "AWS Health Event", fmt.Sprintf(health, "RDS", "scheduledChange"), ""},
		{"aws.s3", "Object Created", `[]`, ""},
	} {
		got, err := notice.Parse(fmt.Sprintf(`{"source": %q, "detail-type": %q, "time": "2026-07-01T00:00:00Z", "detail": %s}`, c.source, c.title, c.detail))
		var want []cloud.Notice
		if c.want != "" {
			want = []cloud.Notice{{Kind: c.want, InstanceID: "i-1", Time: time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC)}}
		}
		for i := range got {
			got[i].Detail = ""
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s %s: error %v; notices (-want +got):\n%s", c.title, c.detail, err, diff)
		}
	}
}

func TestABodyThatCannotBeReadIsAnError(t *testing.T) {
	for _, body := range []string{"", "hello", `{"source": "aws.ec2", "detail-type": "EC2 Spot Instance Interruption Warning", "detail": {}}`} {
		if got, err := notice.Parse(body); err == nil {
			t.Errorf("%q gave %v", body, got)
		}
	}
}

func TestAClaimWithoutLabelsCoolsNothingDown(t *testing.T) {
	for _, kind := range []cloud.NoticeKind{cloud.SpotInterrupted, cloud.ReservationInterrupted} {
		if got := notice.Respond(cloud.Notice{Kind: kind}, nil, time.Time{}); !got.Drain || got.Cooldowns != nil {
			t.Errorf("%s: got %+v", kind, got)
		}
	}
}
