package notice_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/notice"
)

// Anyone who may write to the queue chooses the body, and a notice can delete a node.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"source": "aws.ec2", "detail-type": "EC2 Spot Instance Interruption Warning", "time": "2026-07-01T00:00:00Z", "detail": {"instance-id": "i-1", "instance-action": "terminate"}}`,
		`{"source": "aws.ec2", "detail-type": "EC2 Instance State-change Notification", "detail": {"instance-id": "i-1", "state": "Stopped"}}`,
		`{"source": "aws.ec2", "detail-type": "EC2 Instance State-change Notification", "detail": {"instance-id": "i-1", "state": "running"}}`,
		`{"source": "aws.ec2", "detail-type": "EC2 Instance Rebalance Recommendation", "detail": null}`,
		`{"source": "aws.health", "detail-type": "AWS Health Event", "detail": {"service": "EC2", "eventTypeCategory": "scheduledChange", "affectedEntities": [{"entityValue": "i-1"}, {"entityValue": ""}, {"entityValue": "i-1"}]}}`,
		`{"source": "my.app", "detail-type": "EC2 Spot Instance Interruption Warning", "detail": {"instance-id": "i-1"}}`,
		`{"source": "aws.ec2", "time": 3}`, `null`, `[]`, ``,
	} {
		f.Add(seed)
	}
	kinds := []cloud.NoticeKind{
		cloud.SpotInterrupted, cloud.RebalanceRecommended, cloud.ScheduledChange, cloud.InstanceStopped, cloud.InstanceTerminated, cloud.ReservationInterrupted,
	}
	f.Fuzz(func(t *testing.T, body string) {
		notices, err := notice.Parse(body)
		if err == nil && !json.Valid([]byte(body)) {
			t.Fatal("text that is not JSON gave no error")
		}
		if len(notices) == 0 {
			return
		}
		var event struct{ Source string }
		if err != nil || json.Unmarshal([]byte(body), &event) != nil || event.Source != "aws.ec2" && event.Source != "aws.health" {
			t.Fatalf("got %v with the error %v from the source %q", notices, err, event.Source)
		}
		seen := map[string]bool{}
		for _, n := range notices {
			if n.InstanceID == "" || seen[n.InstanceID] || !slices.Contains(kinds, n.Kind) {
				t.Errorf("%+v must have a kind from the queue and an instance of its own", n)
			}
			seen[n.InstanceID] = true
		}
	})
}
