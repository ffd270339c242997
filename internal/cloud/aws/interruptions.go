package aws

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/notice"
)

var disruptiveEvents = []string{"instance-reboot", "system-reboot", "system-maintenance", "instance-retirement", "instance-stop"}

// Receive waits for messages on the interruption queue.
func (p *Provider) Receive(ctx context.Context) ([]cloud.Message, error) {
	url, err := p.queue(ctx)
	if err != nil {
		return nil, err
	}
	out, err := call(ctx, p.api, "sqs:ReceiveMessage", p.api.sqs.ReceiveMessage, &sqs.ReceiveMessageInput{
		QueueUrl: url, MaxNumberOfMessages: 10, WaitTimeSeconds: 20, VisibilityTimeout: 20,
	})
	if err != nil {
		return nil, err
	}
	messages := make([]cloud.Message, len(out.Messages))
	for i, m := range out.Messages {
		messages[i].Receipt = value(m.ReceiptHandle)
		messages[i].Notices, messages[i].Err = notice.Parse(value(m.Body))
	}
	return messages, nil
}

// Acknowledge deletes a message from the queue.
func (p *Provider) Acknowledge(ctx context.Context, message cloud.Message) error {
	url, err := p.queue(ctx)
	if err != nil {
		return err
	}
	_, err = call(ctx, p.api, "sqs:DeleteMessage", p.api.sqs.DeleteMessage, &sqs.DeleteMessageInput{QueueUrl: url, ReceiptHandle: &message.Receipt})
	return err
}

// FindQueue checks that the interruption queue exists, and takes no message from it.
func (p *Provider) FindQueue(ctx context.Context) error {
	_, err := p.queue(ctx)
	return err
}

func (p *Provider) queue(ctx context.Context) (*string, error) {
	if url := p.queueURL.Load(); url != nil {
		return url, nil
	}
	if p.opts.InterruptionQueue == "" {
		return nil, errors.New("no interruption queue is configured")
	}
	out, err := call(ctx, p.api, "sqs:GetQueueUrl", p.api.sqs.GetQueueUrl, &sqs.GetQueueUrlInput{QueueName: &p.opts.InterruptionQueue})
	if err != nil {
		return nil, err
	}
	p.queueURL.Store(out.QueueUrl)
	return out.QueueUrl, nil
}

// Unhealthy lists the account's instances that fail a status check or have an
// event scheduled, by instance.
func (p *Provider) Unhealthy(ctx context.Context) ([]cloud.Notice, error) {
	var notices []cloud.Notice
	// Filters are ANDed, so each kind of trouble takes a call of its own.
	for _, f := range []types.Filter{
		filter("instance-status.status", "impaired"), filter("system-status.status", "impaired"), filter("event.code", disruptiveEvents...),
	} {
		pages := ec2.NewDescribeInstanceStatusPaginator(p.api.ec2, &ec2.DescribeInstanceStatusInput{
			Filters: []types.Filter{f}, MaxResults: sdk.Int32(pageSize),
		})
		found, err := list(ctx, p.api, "ec2:DescribeInstanceStatus", pages, func(page *ec2.DescribeInstanceStatusOutput) (all []cloud.Notice) {
			for _, status := range page.InstanceStatuses {
				all = append(all, statusNotices(status, p.clock.Now())...)
			}
			return all
		})
		if err != nil {
			return nil, err
		}
		notices = append(notices, found...)
	}
	return sortedUnique(notices, func(n cloud.Notice) string { return n.InstanceID + "/" + string(n.Kind) }), nil
}

func statusNotices(status types.InstanceStatus, now time.Time) []cloud.Notice {
	var notices []cloud.Notice
	id := value(status.InstanceId)
	check := func(kind cloud.NoticeKind, summary *types.InstanceStatusSummary) {
		for _, d := range value(summary).Details {
			if d.Status == types.StatusTypeFailed && d.ImpairedSince != nil && now.Sub(*d.ImpairedSince) >= cloud.ImpairedFor {
				notices = append(notices, cloud.Notice{Kind: kind, InstanceID: id, Time: *d.ImpairedSince, Detail: string(d.Name)})
			}
		}
	}
	check(cloud.InstanceCheckFailed, status.InstanceStatus)
	check(cloud.SystemCheckFailed, status.SystemStatus)
	for _, e := range status.Events {
		// EC2 goes on listing an event for up to a week after it is over.
		text := value(e.Description)
		over := strings.HasPrefix(text, "[Completed]") || strings.HasPrefix(text, "[Canceled]")
		if !over && slices.Contains(disruptiveEvents, string(e.Code)) {
			notices = append(notices, cloud.Notice{Kind: cloud.EventScheduled, InstanceID: id, Time: now, Detail: string(e.Code)})
		}
	}
	return notices
}
