package loop

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// A Forbidden times how long a read has been refused. An API server that is starting refuses
// everyone for a moment, so only a 403 that lasts shows that a right is missing.
type Forbidden struct{ since time.Time }

// Lasted takes a read's outcome, and reports whether every read has been refused for at least that long.
func (f *Forbidden) Lasted(err error, now time.Time, atLeast time.Duration) bool {
	if !apierrors.IsForbidden(err) {
		f.since = time.Time{}
		return false
	}
	f.since = Earliest(f.since, now)
	return now.Sub(f.since) >= atLeast
}
