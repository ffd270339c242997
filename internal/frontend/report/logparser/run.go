package logparser

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
)

// A log has an object on each line, and none of them begins like this. The
// second form is a result whose keys a tool has sorted.
var resultStart = regexp.MustCompile(`^\s*\{\s*("version"\s*:\s*\d|"allRunningAfterSeconds")`)

// ReadRun reads a saved [record.Result], or else a log, in UTF-8 or UTF-16.
func ReadRun(r io.Reader) (*record.Result, error) {
	text := bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if start, _ := text.Peek(256); !resultStart.Match(start) { // reading on reports any error
		return Read(text)
	}
	var result record.Result
	if err := json.NewDecoder(text).Decode(&result); err != nil {
		return nil, fmt.Errorf("the result cannot be read: %w", err)
	}
	if result.Version != record.Version {
		return nil, fmt.Errorf("the result has version %d, and this program reads %d", result.Version, record.Version)
	}
	return &result, nil
}
