package scenario

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestSlowPodsAreValidated(t *testing.T) {
	for fault, want := range map[string]string{
		"{}":                             "slowPods: set exactly one of startTime and never",
		"{startTime: 1m, never: true}":   "slowPods: set exactly one of startTime and never",
		"{never: true, selector: 'a b'}": "slowPods.selector",
	} {
		_, err := Load(fstest.MapFS{"s.yaml": {Data: []byte("version: 1\ntimeline: [slowPods: " + fault + "]")}}, "s.yaml")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fault, err, want)
		}
	}
}
