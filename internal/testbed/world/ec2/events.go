package ec2

import (
	"encoding/json"
	"slices"
	"time"
)

// retention is how long Karpenter's standard interruption queue keeps a message.
const retention = 300 * time.Second

// A Message is one delivery from the interruption queue.
type Message struct {
	ID, Receipt, Body string
	Sent              time.Time
	Receives          int
}

type queued struct {
	Message
	hiddenUntil time.Time
}

// Interrupt announces that EC2 takes a spot or reserved instance back, and ends
// it after the notice, which on AWS is two minutes.
func (a *Account) Interrupt(id string, notice time.Duration) error {
	defer a.enter()()
	in, err := a.instance(id)
	if err != nil {
		return err
	}
	kind := "EC2 Spot Instance Interruption Warning"
	if in.Reservation != "" {
		kind = "EC2 Capacity Reservation Instance Interruption Warning"
	} else if in.CapacityType != Spot {
		return Errorf(CodeInvalidValue, "Instance %s is neither spot nor reserved, so EC2 does not interrupt it.", id)
	}
	in.Interrupted = true
	a.publishInstanceEvent(in, kind, instanceDetail{ID: id, Action: "terminate"})
	a.after(notice, func() { a.terminate(in) })
	return nil
}

// RecommendRebalance warns that a spot instance is at risk of interruption. It goes on running.
func (a *Account) RecommendRebalance(id string) error {
	return a.withInstance(id, func(in *instance) {
		in.RebalanceRecommended = true
		a.publishInstanceEvent(in, "EC2 Instance Rebalance Recommendation", instanceDetail{ID: id})
	})
}

// ScheduleRetirement announces through AWS Health and the instance's status that
// it will be retired, and ends it after the notice.
func (a *Account) ScheduleRetirement(id string, notice time.Duration) error {
	return a.withInstance(id, func(in *instance) {
		due := a.now.Add(notice)
		in.Health.EventCode, in.Health.EventTime = "instance-retirement", due
		const code = "AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED"
		publish(a, "aws.health", "AWS Health Event", id, healthDetail{
			ARN:     "arn:aws:health:" + a.Region() + "::event/EC2/" + code + "/" + id,
			Service: "EC2", Code: code, Category: "scheduledChange",
			Start: due.UTC().Format(time.RFC1123), End: due.UTC().Format(time.RFC1123),
			Description: []map[string]string{{"language": "en_US", "latestDescription": "The instance is scheduled for retirement."}},
			Entities:    []map[string]string{{"entityValue": id}},
		})
		a.after(notice, func() { a.terminate(in) })
	})
}

type instanceDetail struct {
	ID     string `json:"instance-id"`
	Action string `json:"instance-action,omitempty"`
	State  string `json:"state,omitempty"`
}

type healthDetail struct {
	ARN         string              `json:"eventArn"`
	Service     string              `json:"service"`
	Code        string              `json:"eventTypeCode"`
	Category    string              `json:"eventTypeCategory"`
	Start       string              `json:"startTime"`
	End         string              `json:"endTime"`
	Description []map[string]string `json:"eventDescription"`
	Entities    []map[string]string `json:"affectedEntities"`
}

func (a *Account) publishInstanceEvent(in *instance, kind string, detail instanceDetail) {
	publish(a, "aws.ec2", kind, "arn:aws:ec2:"+a.Region()+":"+AccountID+":instance/"+in.ID, detail)
}

// publish queues an EventBridge event.
func publish[D instanceDetail | healthDetail](a *Account, source, kind, resource string, detail D) {
	body, _ := json.Marshal(struct { //nolint:errchkjson // It holds only strings.
		Version   string   `json:"version"`
		ID        string   `json:"id"`
		Kind      string   `json:"detail-type"`
		Source    string   `json:"source"`
		Account   string   `json:"account"`
		Time      string   `json:"time"`
		Region    string   `json:"region"`
		Resources []string `json:"resources"`
		Detail    D        `json:"detail"`
	}{"0", a.newID("event"), kind, source, AccountID, a.now.UTC().Format(time.RFC3339), a.Region(), []string{resource}, detail})
	a.enqueue(string(body))
}

// SendMessage puts any text on the queue, such as a duplicate or a foreign event.
func (a *Account) SendMessage(body string) {
	defer a.enter()()
	a.enqueue(body)
}

func (a *Account) enqueue(body string) {
	a.dropExpired()
	a.queue = append(a.queue, &queued{Message: Message{ID: a.newID("message"), Body: body, Sent: a.now}})
}

func (a *Account) dropExpired() {
	for len(a.queue) > 0 && a.now.Sub(a.queue[0].Sent) >= retention {
		a.queue = a.queue[1:]
	}
}

// Receive returns up to limit messages and hides them for a time, after which
// those not deleted are delivered again.
func (a *Account) Receive(limit int, hideFor time.Duration) []Message {
	defer a.enter()()
	a.dropExpired()
	var messages []Message
	for _, m := range a.queue {
		if len(messages) < limit && !a.now.Before(m.hiddenUntil) {
			m.hiddenUntil, m.Receipt = a.now.Add(hideFor), a.newID("receipt")
			m.Receives++
			messages = append(messages, m.Message)
		}
	}
	return messages
}

// DeleteMessage deletes the message last delivered with that receipt, if any.
func (a *Account) DeleteMessage(receipt string) {
	defer a.enter()()
	a.queue = slices.DeleteFunc(a.queue, func(m *queued) bool { return m.Receives > 0 && m.Receipt == receipt })
}
