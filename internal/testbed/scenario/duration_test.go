package scenario

import (
	"testing"
	"time"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "0d": 0, "90s": 90 * time.Second, "36h": 36 * time.Hour, "7d": 168 * time.Hour,
		"1d12h": 36 * time.Hour, "1.5d": 36 * time.Hour, "2d0h30m": 48*time.Hour + 30*time.Minute, "36500d": MaxDuration,
	} {
		got, err := ParseDuration(text)
		if got != want || err != nil {
			t.Errorf("%s is %s (%v), want %s", text, got, err, want)
		}
		if again, err := ParseDuration(Duration(want).String()); again != want {
			t.Errorf("%s is written as %s, which is read as %s (%v)", text, Duration(want), again, err)
		}
	}
	for _, text := range []string{
		"", "7", "d", ".d", "1d12", "1d0", "1d1d", "12h1d", "-1d", "-1s", "1d-1h", "1 d", "1w", "1e3d",
		"36500d1ns", "876001h", "106752d", "213504d", "99999999999999999999d", "1d2562047h",
	} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q is read as %s, want an error", text, got)
		}
	}
}
