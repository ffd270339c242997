package cloud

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

// Cause words the failure without the leading action.
func (e *CallError) Cause() string {
	switch {
	case e.Denied:
		return e.Code + ": access denied; allow " + e.Action + " in the controller's IAM policy"
	case e.Code == "":
		return e.Message
	case e.Message == "":
		return e.Code
	default:
		return e.Code + ": " + e.Message
	}
}
