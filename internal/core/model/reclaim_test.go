package model_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

var firstNotice = time.Date(2026, time.July, 1, 0, 0, 0, 0, time.UTC)

func TestHowLongAReclaimedSpotPoolIsAvoided(t *testing.T) {
	for name, c := range map[string]struct {
		// notices holds the hours after firstNotice, and want the hours after the last of them.
		notices []float64
		want    float64
	}{
		"once":                       {[]float64{0}, 1},
		"one wave":                   {[]float64{0, 0, 0.25, 0.75, 1.5}, 1},
		"again":                      {[]float64{0, 1}, 2},
		"a second wave":              {[]float64{0, 5, 5.25, 6.5}, 2},
		"a third time":               {[]float64{0, 1, 3}, 4},
		"ever again":                 {[]float64{0, 1, 3, 7, 15, 30}, 8},
		"after a day without notice": {[]float64{0, 1, 3, 27}, 1},
	} {
		var m model.Memory
		var now time.Time
		for _, hours := range c.notices {
			now = firstNotice.Add(time.Duration(hours * float64(time.Hour)))
			m = m.Reclaimed("m5.large", "a", now)
		}
		if len(m.Reclaims) != 1 || m.Reclaims[0].Until.Sub(now).Hours() != c.want {
			t.Errorf("%s: got %+v, want %v hours from %v", name, m.Reclaims, c.want, now)
		}
	}
}

func TestSpotPoolsAreCountedApartAndSnapshotsKeepTheirMemory(t *testing.T) {
	before, later := model.Memory{}.Reclaimed("m5.large", "a", firstNotice), firstNotice.Add(2*time.Hour)
	first := before.Reclaims[0]
	after := before.Reclaimed("m5.large", "a", later).Reclaimed("m5.large", "b", later).Reclaimed("c5.large", "a", later).Reclaimed("", "a", later)
	var hours []float64
	for _, r := range after.Reclaims {
		hours = append(hours, r.Until.Sub(later).Hours())
	}
	if fmt.Sprint(hours) != "[2 1 1]" || before.Reclaims[0] != first {
		t.Errorf("got %+v, and the earlier memory is %+v", after.Reclaims, before.Reclaims)
	}
}

func TestOldReclaimsAreDropped(t *testing.T) {
	var m model.Memory
	for i := range 600 {
		m = m.Reclaimed(fmt.Sprint("type-", i), "a", firstNotice)
	}
	if len(m.Reclaims) != 500 || m.Reclaims[0].InstanceType != "type-100" {
		t.Errorf("%d are kept, from %s", len(m.Reclaims), m.Reclaims[0].InstanceType)
	}
	if m = m.Reclaimed("m5.large", "a", firstNotice.Add(24*time.Hour)); len(m.Reclaims) != 1 {
		t.Errorf("a day later %d are kept", len(m.Reclaims))
	}
}
