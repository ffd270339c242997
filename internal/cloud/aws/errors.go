package aws

import (
	"context"
	"errors"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
)

// dryRunPassed is the code with which EC2 answers a dry run that would have worked.
const dryRunPassed = "DryRunOperation"

// noCode is what the SDK gives for an answer without a code, such as a proxy's.
const noCode = "UnknownError"

var (
	deniedCodes  = []string{"UnauthorizedOperation", "AccessDenied", "AccessDeniedException"}
	deniedAction = regexp.MustCompile(`not authorized to perform:? ([\w-]+:\w+)(?: on resource:? (arn:\S+))?`)
	requestID    = regexp.MustCompile(`RequestID: [^,]*, `)
)

// callError describes an SDK error without the parts that differ between tries.
func callError(action string, err error) *cloud.CallError {
	e := &cloud.CallError{Action: action, Err: err}
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		e.Code, e.Denied = answer.ErrorCode(), slices.Contains(deniedCodes, answer.ErrorCode())
		e.Message = explain(action, e.Code, answer.ErrorMessage())
		if noCredentials(err) {
			e.Denied, e.Message = false, "no credentials could be had: "+answer.ErrorMessage()
		}
		return e
	}
	if network, ok := errors.AsType[*net.OpError](err); ok && !noCredentials(err) {
		e.Message = "no answer: " + network.Err.Error()
	} else if errors.Is(err, context.DeadlineExceeded) {
		e.Message = "no answer in time"
	} else {
		e.Message = requestID.ReplaceAllString(err.Error(), "")
	}
	return e
}

// explain turns a denial into advice, and leaves other messages as they are.
func explain(action, code, message string) string {
	if !slices.Contains(deniedCodes, code) {
		return message
	}
	// One call may need several permissions; AWS names the one that is missing.
	if match := deniedAction.FindStringSubmatch(message); match != nil {
		action = match[1]
		if match[2] != "" {
			action += " on " + strings.TrimRight(match[2], ".,")
		}
	}
	switch {
	case strings.Contains(message, "service control policy"):
		return "a service control policy forbids " + action
	case strings.Contains(message, "permissions boundary"):
		return "the permissions boundary of the controller's role forbids " + action
	default:
		return "the controller's IAM policy must allow " + action
	}
}

func hasCode(err error, codes ...string) bool {
	e, ok := errors.AsType[*cloud.CallError](err)
	return ok && slices.Contains(codes, e.Code)
}

func denied(err error) bool {
	e, ok := errors.AsType[*cloud.CallError](err)
	return ok && e.Denied
}

func throttled(err error) bool {
	return retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool()
}

// httpStatus returns the status of the answer behind an error, or 0 if none came.
func httpStatus(err error) int {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

// credentialCodes are refused before EC2 looks at the request.
var credentialCodes = []string{
	"ExpiredToken", "RequestExpired", "InvalidClientTokenId", "SignatureDoesNotMatch", "MissingAuthenticationToken",
}

// rejected returns AWS's answer to a request that it read, or nil if there is
// none. It also reports whether the fault lay with the request.
func rejected(err error) (*cloud.CallError, bool) {
	e, ok := errors.AsType[*cloud.CallError](err)
	if !ok || e.Code == "" || e.Code == noCode || throttled(err) || slices.Contains(credentialCodes, e.Code) || noCredentials(e.Err) {
		return nil, false
	}
	status := httpStatus(err)
	return e, status >= 400 && status < 500 && status != 408
}

// noCredentials reports a failure to fetch credentials, for which the SDK has no type.
func noCredentials(err error) bool {
	return err != nil && strings.Contains(err.Error(), "get identity")
}

// ignoreCode returns nil in place of an error with that code.
func ignoreCode(err error, code string) error {
	if hasCode(err, code) {
		return nil
	}
	return err
}
