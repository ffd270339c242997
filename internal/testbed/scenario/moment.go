package scenario

import (
	"strings"
	"time"
)

// A Moment is a time on the world's clock. It is written as a date, which begins at midnight
// UTC, as a time in RFC 3339, or as a duration from the start of the run. The zero value is none.
type Moment struct {
	date  time.Time
	after time.Duration
}

const wantedMoment = "a date such as 2028-03-01, a time such as 2028-03-01T12:00:00Z, or a duration above 0 such as 3d"

// MomentAt returns the moment at a time, or none for the zero time.
func MomentAt(t time.Time) Moment { return Moment{date: t} }

// In returns the moment's time in a run that starts at start, or the zero time if there is none.
func (m Moment) In(start time.Time) time.Time {
	if m.after > 0 {
		return start.Add(m.after)
	}
	return m.date
}

// notAfter reports whether m is no later than other, whenever the run starts.
func (m Moment) notAfter(other Moment) bool {
	return m.after > 0 && m.after <= other.after || !m.date.IsZero() && !m.date.After(other.date)
}

// UnmarshalJSON reads any of the three forms.
func (m *Moment) UnmarshalJSON(data []byte) error {
	text := strings.Trim(string(data), `"`)
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if date, err := time.Parse(layout, text); err == nil {
			*m = MomentAt(date)
			return nil
		}
	}
	after, err := ParseDuration(text)
	if err != nil || after == 0 {
		return badValue[Moment](data)
	}
	*m = Moment{after: after}
	return nil
}
