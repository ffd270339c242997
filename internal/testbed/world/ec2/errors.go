package ec2

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// An Error is a failed call, with the code that AWS gives it.
type Error struct{ Code, Message string }

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Error codes that callers act on.
const (
	CodeNoAddresses      = "InsufficientFreeAddressesInSubnet"
	CodeNoBlocks         = "InsufficientCidrBlocks"
	CodeNoCapacity       = "InsufficientInstanceCapacity"
	CodeInstanceNotFound = "InvalidInstanceID.NotFound"
	CodeInvalidValue     = "InvalidParameterValue"
	CodeTemplateExists   = "InvalidLaunchTemplateName.AlreadyExistsException"
	CodeInternal         = "InternalError"
	CodeThrottled        = "RequestLimitExceeded"
)

const codeInvalidCombination = "InvalidParameterCombination"

// Errorf returns an error with an AWS code.
func Errorf(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Code returns the AWS code of an error, or "" if it has none.
func Code(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// checkTags applies EC2's limits to the tags that a caller set on one resource.
func checkTags(tags Tags) error {
	if len(tags) > 50 {
		return Errorf("TagLimitExceeded", "A resource may have 50 tags, not %d.", len(tags))
	}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		switch {
		case key == "" || utf8.RuneCountInString(key) > 128:
			return Errorf(CodeInvalidValue, "Tag key %q must have 1 to 128 characters.", key)
		case utf8.RuneCountInString(tags[key]) > 256:
			return Errorf(CodeInvalidValue, "The value of tag %q has more than 256 characters.", key)
		case strings.HasPrefix(key, "aws:"):
			return Errorf(CodeInvalidValue, "Tag keys starting with 'aws:' are reserved for internal use.")
		}
	}
	return nil
}
