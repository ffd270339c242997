// Package notice reads the EventBridge events that arrive on the interruption
// queue, and says what each kind of notice calls for. It does no I/O.
package notice

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
)

type event struct {
	Source string          `json:"source"`
	Type   string          `json:"detail-type"`
	Time   time.Time       `json:"time"`
	Detail json.RawMessage `json:"detail"`
}

const stateChange = "EC2 Instance State-change Notification"

var (
	warnings = map[string]cloud.NoticeKind{
		"EC2 Spot Instance Interruption Warning":                 cloud.SpotInterrupted,
		"EC2 Instance Rebalance Recommendation":                  cloud.RebalanceRecommended,
		"EC2 Capacity Reservation Instance Interruption Warning": cloud.ReservationInterrupted,
	}
	states = map[string]cloud.NoticeKind{
		"stopping":      cloud.InstanceStopped,
		"stopped":       cloud.InstanceStopped,
		"shutting-down": cloud.InstanceTerminated,
		"terminated":    cloud.InstanceTerminated,
	}
)

// Parse returns a notice for each instance that a message's body concerns. An
// event that calls for nothing gives none, and no error.
func Parse(body string) ([]cloud.Notice, error) {
	var e event
	if err := json.Unmarshal([]byte(body), &e); err != nil {
		return nil, fmt.Errorf("the message is not an EventBridge event: %w", err)
	}
	switch {
	case e.Source == "aws.ec2" && (e.Type == stateChange || warnings[e.Type] != ""):
		return instanceNotice(e)
	case e.Source == "aws.health" && e.Type == "AWS Health Event":
		return healthNotices(e)
	default:
		return nil, nil
	}
}

func instanceNotice(e event) ([]cloud.Notice, error) {
	var detail struct {
		ID     string `json:"instance-id"`
		Action string `json:"instance-action"`
		State  string `json:"state"`
	}
	if err := json.Unmarshal(e.Detail, &detail); err != nil {
		return nil, fmt.Errorf("reading the detail of %q: %w", e.Type, err)
	}
	if detail.ID == "" {
		return nil, fmt.Errorf("%q names no instance", e.Type)
	}
	n := cloud.Notice{Kind: warnings[e.Type], InstanceID: detail.ID, Time: e.Time, Detail: detail.Action}
	if e.Type == stateChange {
		n.Kind, n.Detail = states[strings.ToLower(detail.State)], detail.State
	}
	if n.Kind == "" {
		return nil, nil
	}
	return []cloud.Notice{n}, nil
}

func healthNotices(e event) ([]cloud.Notice, error) {
	var detail struct {
		Service  string `json:"service"`
		Category string `json:"eventTypeCategory"`
		Code     string `json:"eventTypeCode"`
		Entities []struct {
			Value string `json:"entityValue"`
		} `json:"affectedEntities"`
	}
	if err := json.Unmarshal(e.Detail, &detail); err != nil {
		return nil, fmt.Errorf("reading the detail of %q: %w", e.Type, err)
	}
	if detail.Service != "EC2" || detail.Category != "scheduledChange" {
		return nil, nil
	}
	var notices []cloud.Notice
	seen := map[string]bool{}
	for _, entity := range detail.Entities {
		if strings.HasPrefix(entity.Value, "i-") && !seen[entity.Value] {
			seen[entity.Value] = true
			notices = append(notices, cloud.Notice{Kind: cloud.ScheduledChange, InstanceID: entity.Value, Time: e.Time, Detail: detail.Code})
		}
	}
	return notices, nil
}
