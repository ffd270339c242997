// Package events sends Kubernetes events, with Karpenter's reasons and source.
//
// An event is sent when it is news: the same object, reason and message are
// repeated only before the API server would forget them. Events about pods,
// which may come by the thousand, go through [Recorder.Trickle].
package events

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Source is the component that events name, which alerts select on.
const Source = "karpenter"

const (
	// repeatAfter is half the API server's default lifetime of an event.
	repeatAfter = 30 * time.Minute
	// trickleRate is in events a second.
	trickleRate, trickleBurst = 10, 50
)

// An Event is one thing to tell about one object.
type Event struct {
	Object          client.Object
	Warning         bool
	Reason, Message string
	// Topic, if set, decides in place of Message whether the event is news.
	Topic string
}

// Normal makes an event that needs no attention.
func Normal(object client.Object, reason, message string) Event {
	return Event{Object: object, Reason: reason, Message: message}
}

// Warning makes an event that may need attention.
func Warning(object client.Object, reason, message string) Event {
	return Event{Object: object, Warning: true, Reason: reason, Message: message}
}

// Pod returns just enough of a pod to address an event or a request to it.
func Pod(p *model.Pod) *corev1.Pod {
	var pod corev1.Pod
	pod.Namespace, pod.Name, pod.UID = p.Namespace, p.Name, types.UID(p.UID)
	return &pod
}

type identity struct {
	uid             types.UID
	reason, message string
}

// A Sink takes events without blocking, as client-go's EventRecorder does.
type Sink interface {
	Event(object runtime.Object, eventType, reason, message string)
}

// A Recorder de-duplicates and paces events. It is safe for concurrent use.
type Recorder struct {
	sink    Sink
	clock   clock.PassiveClock
	backlog chan iter.Seq[Event]

	mu    sync.Mutex
	sent  map[identity]time.Time
	swept time.Time
}

// NewRecorder returns a recorder that writes to sink.
func NewRecorder(sink Sink, clk clock.PassiveClock) *Recorder {
	return &Recorder{sink: sink, clock: clk, backlog: make(chan iter.Seq[Event], 1), sent: map[identity]time.Time{}}
}

// Send sends an event if it is news, and reports whether it was.
func (r *Recorder) Send(e Event) bool {
	if !r.isNews(e) {
		return false
	}
	eventType := corev1.EventTypeNormal
	if e.Warning {
		eventType = corev1.EventTypeWarning
	}
	r.sink.Event(e.Object, eventType, e.Reason, e.Message)
	return true
}

func (r *Recorder) isNews(e Event) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.clock.Now()
	if now.Sub(r.swept) >= repeatAfter {
		maps.DeleteFunc(r.sent, func(_ identity, at time.Time) bool { return now.Sub(at) >= repeatAfter })
		r.swept = now
	}
	id := identity{e.Object.GetUID(), e.Reason, cmp.Or(e.Topic, e.Message)}
	if at, ok := r.sent[id]; ok && now.Sub(at) < repeatAfter {
		return false
	}
	r.sent[id] = now
	return true
}

// Trickle sends events in the background at a bounded rate. It drops what is
// left of the previous call's, which the new ones are taken to supersede. Only
// one goroutine may call it.
func (r *Recorder) Trickle(events iter.Seq[Event]) {
	select {
	case <-r.backlog:
	default:
	}
	r.backlog <- events
}

// Start serves [Recorder.Trickle] until ctx ends.
func (r *Recorder) Start(ctx context.Context) error {
	limiter := rate.NewLimiter(trickleRate, trickleBurst)
	for {
		select {
		case <-ctx.Done():
			return nil
		case events := <-r.backlog:
			for e := range events {
				if len(r.backlog) > 0 || r.Send(e) && limiter.Wait(ctx) != nil {
					break
				}
			}
		}
	}
}
