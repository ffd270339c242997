package awsemu

import (
	"cmp"
	"crypto/md5" //nolint:gosec // SQS's checksum is MD5.
	"fmt"
	"strconv"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// pollEvery is how often a long poll looks at the queue.
const pollEvery = 50 * time.Millisecond

func (s *Server) queuePath() string { return "/" + ec2.AccountID + "/" + s.opts.Queue }

func (s *Server) getQueueURL(req *request) (string, error) {
	input, err := decode[struct{ QueueName string }](req)
	if err != nil {
		return "", err
	}
	if input.QueueName != s.opts.Queue {
		return "", ec2.Errorf("QueueDoesNotExist", "The specified queue does not exist.")
	}
	return marshal(object{"QueueUrl": "http://" + req.host + s.queuePath()})
}

func (s *Server) receiveMessage(req *request) (string, error) {
	input, err := decode[struct{ MaxNumberOfMessages, VisibilityTimeout, WaitTimeSeconds int }](req)
	if err != nil {
		return "", err
	}
	if input.MaxNumberOfMessages > 10 || input.WaitTimeSeconds > 20 {
		return "", ec2.Errorf(ec2.CodeInvalidValue, "A call may ask for 10 messages and wait 20 seconds.")
	}
	limit, hideFor := cmp.Or(input.MaxNumberOfMessages, 1), time.Duration(cmp.Or(input.VisibilityTimeout, 30))*time.Second
	deadline := time.After(time.Duration(input.WaitTimeSeconds) * time.Second)
	for {
		if messages := s.account.Receive(limit, hideFor); len(messages) > 0 {
			return renderMessages(messages)
		}
		select {
		case <-time.After(pollEvery):
		case <-deadline:
			return "{}", nil
		case <-req.done:
			return "{}", nil
		}
	}
}

func renderMessages(messages []ec2.Message) (string, error) {
	list := make([]object, len(messages))
	for i, m := range messages {
		list[i] = object{
			"MessageId": m.ID, "ReceiptHandle": m.Receipt, "Body": m.Body,
			"MD5OfBody":  fmt.Sprintf("%x", md5.Sum([]byte(m.Body))), //nolint:gosec // See the import.
			"Attributes": object{"SentTimestamp": strconv.FormatInt(m.Sent.UnixMilli(), 10), "ApproximateReceiveCount": strconv.Itoa(m.Receives)},
		}
	}
	return marshal(object{"Messages": list})
}

func (s *Server) deleteMessage(req *request) (string, error) {
	input, err := decode[struct{ ReceiptHandle string }](req)
	if err != nil {
		return "", err
	}
	s.account.DeleteMessage(input.ReceiptHandle)
	return "{}", nil
}
