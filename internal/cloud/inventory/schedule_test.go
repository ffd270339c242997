package inventory

import (
	"errors"
	"testing"
	"time"
)

func TestRetriesDoubleUpToTheLimitAndStartAgainAfterASuccess(t *testing.T) {
	retry := Retry{Limit: 5 * time.Second}
	for range 2 {
		for _, seconds := range []time.Duration{1, 2, 4, 5, 5} {
			if got := retry.After(errors.New("down"), time.Hour); got != seconds*time.Second {
				t.Errorf("after a failure: got %v, want %ds", got, seconds)
			}
		}
		if got := retry.After(nil, time.Hour); got != time.Hour {
			t.Errorf("after a success: got %v, want the period", got)
		}
	}
}
