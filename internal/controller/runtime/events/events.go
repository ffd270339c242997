// Package events sends Kubernetes events, with Karpenter's reasons and source.
//
// An event is sent when it is news: the same object, reason and message are
// repeated only before the API server would forget them. Events about pods,
// which may come by the thousand, go through [Recorder.SendInBackground].
package events

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Source is the component that events name, which alerts select on.
const Source = "karpenter"

const (
	// repeatAfter is half the API server's default lifetime of an event.
	repeatAfter = 30 * time.Minute
	// backgroundRate is in events a second.
	backgroundRate, backgroundBurst = 10, 50
)

// An Event is one thing to tell about one object.
type Event struct {
	Object          client.Object
	Warning         bool
	Reason, Message string
	// Topic, if set, decides in place of Message whether the event is news.
	Topic string
	// Repeat sends the event even if it was sent lately, because another has superseded it since.
	Repeat bool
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
	sink  Sink
	clock clock.PassiveClock

	mu sync.Mutex
	// sent holds the identities of the events that are not yet to be repeated.
	sent *cache.Expiring

	// queued holds what [Recorder.SendInBackground] was given, until the loop takes it.
	queued  atomic.Pointer[iter.Seq[Event]]
	watcher loop.Subscribers
}

// NewRecorder returns a recorder that writes to sink.
func NewRecorder(sink Sink, clk clock.PassiveClock) *Recorder {
	return &Recorder{sink: sink, clock: clk, sent: cache.NewExpiringWithClock(loop.ReadOnlyClock(clk))}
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
	id := identity{e.Object.GetUID(), e.Reason, cmp.Or(e.Topic, e.Message)}
	if _, repeated := r.sent.Get(id); repeated && !e.Repeat {
		return false
	}
	r.sent.Set(id, struct{}{}, repeatAfter)
	return true
}

// SendInBackground has [Recorder.Loop] send events at a bounded rate. It drops what
// is left of the previous call's, which the new ones are taken to supersede.
func (r *Recorder) SendInBackground(events iter.Seq[Event]) {
	r.queued.Store(&events)
	r.watcher.Notify()
}

// Loop returns the loop that serves [Recorder.SendInBackground].
func (r *Recorder) Loop() loop.Loop {
	limiter := rate.NewLimiter(backgroundRate, backgroundBurst)
	next, stop := iter.Pull(slices.Values([]Event(nil)))
	return loop.Loop{Name: "events", Watch: r.watcher.Add, Stop: func(context.Context) { stop() }, Pass: func(context.Context) loop.Next {
		if events := r.queued.Swap(nil); events != nil {
			stop()
			next, stop = iter.Pull(*events)
		}
		for limiter.TokensAt(r.clock.Now()) >= 1 {
			e, ok := next()
			if !ok {
				return loop.Next{}
			}
			if r.Send(e) {
				limiter.AllowN(r.clock.Now(), 1)
			}
		}
		return loop.Next{At: r.clock.Now().Add(time.Second)}
	}}
}
