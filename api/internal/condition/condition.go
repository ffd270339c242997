// Package condition keeps a list of status conditions and the Ready condition
// that sums some of them up.
package condition

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Ready is the type of the derived condition.
const Ready = "Ready"

// maxMessage is the longest message that the API server stores.
const maxMessage = 32768

// A List is the conditions of one object.
type List struct {
	Items      *[]metav1.Condition
	Generation int64
	// Parts lists the types that must all be True for the object to be Ready.
	Parts []string
}

// Set records a condition, derives Ready anew, and reports whether anything
// changed. An empty reason stands for the condition's type.
func (l List) Set(kind string, status metav1.ConditionStatus, reason, message string, now time.Time) bool {
	changed := l.put(kind, status, reason, message, now)
	if kind == Ready {
		return changed
	}
	return l.deriveReady(now) || changed
}

// IsReady reports whether Ready is True of the object's current generation.
func (l List) IsReady() bool {
	return l.current(Ready) == metav1.ConditionTrue
}

func (l List) put(kind string, status metav1.ConditionStatus, reason, message string, now time.Time) bool {
	if reason == "" {
		reason = kind
	}
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "")
	}
	return meta.SetStatusCondition(l.Items, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: message,
		ObservedGeneration: l.Generation, LastTransitionTime: metav1.NewTime(now),
	})
}

// current treats a missing condition, and one about an older spec, as Unknown.
func (l List) current(kind string) metav1.ConditionStatus {
	c := meta.FindStatusCondition(*l.Items, kind)
	if c == nil || c.ObservedGeneration != l.Generation {
		return metav1.ConditionUnknown
	}
	return c.Status
}

func (l List) deriveReady(now time.Time) bool {
	status, reason := metav1.ConditionTrue, Ready
	var unmet []string
	for _, part := range l.Parts {
		have := l.current(part)
		if have == metav1.ConditionTrue {
			continue
		}
		unmet = append(unmet, part+"="+string(have))
		if have == metav1.ConditionFalse {
			status, reason = metav1.ConditionFalse, "UnhealthyDependents"
		} else if status == metav1.ConditionTrue {
			status, reason = metav1.ConditionUnknown, "ReconcilingDependents"
		}
	}
	return l.put(Ready, status, reason, strings.Join(unmet, ", "), now)
}
