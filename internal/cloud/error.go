package cloud

import (
	"errors"
	"time"
)

// A CallError is a failed AWS call. Its text is one line that names the action
// and holds no request ID, so it can go in a condition without churning it.
type CallError struct {
	// Action is the IAM name of the call, such as ec2:DescribeSubnets.
	Action string
	// Code is AWS's error code. It is empty if no answer came.
	Code, Message string
	// Denied reports that the controller's role may not make the call.
	Denied bool
	// Err is the SDK's own error, if there was one.
	Err error
}

func (e *CallError) Error() string { return e.Action + " failed: " + e.Cause() }

func (e *CallError) Unwrap() error { return e.Err }

// Cause describes the failure without the leading action.
func (e *CallError) Cause() string {
	switch {
	case e.Code == "":
		return e.Message
	case e.Message == "":
		return e.Code
	default:
		return e.Code + ": " + e.Message
	}
}

// LastGood is the usual value of [Staleness.Instead].
const LastGood = "the last good answer"

// Failed describes a read of a source that has just failed with err.
func Failed(source Source, err error, now time.Time) Staleness {
	if call, ok := errors.AsType[*CallError](err); ok {
		return Staleness{Source: source, Call: call.Action, Error: call.Cause(), Since: now}
	}
	return Staleness{Source: source, Call: "reading " + string(source), Error: err.Error(), Since: now}
}
