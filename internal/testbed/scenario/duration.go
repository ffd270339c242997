package scenario

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

const day = 24 * time.Hour

// MaxDuration bounds each duration and the length of a timeline, so that sums
// of them cannot overflow.
const MaxDuration = 36500 * day

// A Duration is a length of time that is not negative, written as 90s, 2h30m or 1d12h.
type Duration time.Duration

// leadingDays splits a duration into its number of days and its smaller units.
var leadingDays = regexp.MustCompile(`^([0-9.]+)d([0-9.].*)?$`)

// ParseDuration reads what [time.ParseDuration] does, after an optional number
// of 24-hour days: 90s, 7d, 1d12h. It refuses a duration that is negative or
// longer than [MaxDuration].
func ParseDuration(text string) (time.Duration, error) {
	days, rest := "0", text
	if parts := leadingDays.FindStringSubmatch(text); parts != nil {
		days, rest = parts[1], "0s"+parts[2]
	}
	hourPerDay, daysErr := time.ParseDuration(days + "h")
	value, err := time.ParseDuration(rest)
	if daysErr != nil || err != nil || value < 0 || hourPerDay > (MaxDuration-value)/24 || value > MaxDuration {
		return 0, fmt.Errorf("want %s, not %.80q", wantedDuration, text)
	}
	return 24*hourPerDay + value, nil
}

const wantedDuration = "a duration such as 90s or 1d12h, up to 100 years"

// Std returns the duration as the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// String writes the duration so that [ParseDuration] reads it back.
func (d Duration) String() string {
	days, rest := d.Std()/day, d.Std()%day
	switch {
	case days == 0:
		return rest.String()
	case rest == 0:
		return fmt.Sprintf("%dd", days)
	}
	return fmt.Sprintf("%dd%s", days, rest)
}

// UnmarshalJSON reads a duration with its unit.
func (d *Duration) UnmarshalJSON(data []byte) error {
	value, err := ParseDuration(strings.Trim(string(data), `"`))
	if err != nil {
		return badValue[Duration](data)
	}
	*d = Duration(value)
	return nil
}
