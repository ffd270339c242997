package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestAProhibitivePriceEvictsNothingAndAFreeOneDoes(t *testing.T) {
	var out strings.Builder
	if err := run([]string{"-prices", "1000,0", "-for", "4m", "living-hour"}, &out); err != nil {
		t.Fatal(err)
	}
	want := regexp.MustCompile(`^(eviction cost 1000, .* 0 evictions .*\n){2}(eviction cost 0, .* [1-9]\d* evictions .*\n){2}$`)
	if !want.MatchString(out.String()) {
		t.Errorf("got\n%s", &out)
	}
	if err := run([]string{"-prices", "cheap"}, &out); err == nil {
		t.Error("a price that is no number is accepted")
	}
}
