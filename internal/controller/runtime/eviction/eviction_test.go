package eviction_test

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/record"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/eviction"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A server answers each eviction with the error of the pod's name.
type server struct {
	state.Writer
	answers map[string]error
	offered []string
	// takes is how long a call takes.
	takes time.Duration
	mu    sync.Mutex
}

func (s *server) Evict(_ context.Context, pod *corev1.Pod) error {
	time.Sleep(s.takes)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.offered = append(s.offered, pod.Name)
	return s.answers[pod.Name]
}

func newQueue(s *server) (*eviction.Queue, *clocktesting.FakeClock) {
	clk := clocktesting.NewFakeClock(time.Date(2026, time.January, 5, 0, 0, 0, 0, time.UTC))
	return eviction.NewQueue(state.API{Writer: s}, events.NewRecorder(&record.FakeRecorder{}, clk), clk, slog.New(slog.DiscardHandler)), clk
}

func request(name string) eviction.Request {
	return eviction.Request{Pod: &model.Pod{Name: name, UID: name, Spec: &model.PodSpec{}}}
}

func TestEachAnswerHasItsResult(t *testing.T) {
	for name, c := range map[string]struct {
		answer                   error
		evicted, refused, failed bool
	}{
		"accepted":  {evicted: true},
		"gone":      {answer: apierrors.NewNotFound(corev1.Resource("pods"), "gone")},
		"namesake":  {answer: apierrors.NewConflict(corev1.Resource("pods"), "namesake", nil)},
		"pdb":       {answer: apierrors.NewTooManyRequests("budget", 0), refused: true},
		"webhook":   {answer: apierrors.NewBadRequest("denied"), refused: true, failed: true},
		"timeout":   {answer: apierrors.NewTimeoutError("slow", 0), evicted: true, refused: true, failed: true},
		"no answer": {answer: context.DeadlineExceeded, evicted: true, refused: true, failed: true},
	} {
		s := &server{answers: map[string]error{name: c.answer}}
		q, _ := newQueue(s)
		results, err := q.Evict(t.Context(), 1, request(name), request("next"))
		if r := results[0]; r.Evicted != c.evicted || (r.Refusal != nil) != c.refused || (err != nil) != c.failed {
			t.Errorf("%s: got %+v and error %v", name, r, err)
		}
		if !slices.Equal(s.offered, []string{name, "next"}) {
			t.Errorf("%s: offered %q", name, s.offered)
		}
	}
}

func TestABlockedPodIsOfferedLessAndLessOftenHoweverManyAsk(t *testing.T) {
	s := &server{answers: map[string]error{"db": apierrors.NewTooManyRequests("budget", 0)}}
	q, clk := newQueue(s)
	var seconds []int
	for second := range 40 {
		results, _ := q.Evict(t.Context(), 1, request("db"), request("db"))
		if results[0].Refusal != nil {
			seconds = append(seconds, second)
		}
		clk.Step(time.Second)
	}
	if want := []int{0, 1, 3, 7, 15, 25, 35}; !slices.Equal(seconds, want) || len(s.offered) != len(want) {
		t.Errorf("%d offers, at %v; want %v", len(s.offered), seconds, want)
	}
}

func TestASlowWebhookDoesNotMakeADrainSerial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, _ := newQueue(&server{takes: 10 * time.Second})
		var requests []eviction.Request
		for i := range 32 {
			requests = append(requests, request(strconv.Itoa(i)))
		}
		began := time.Now() // virtual
		if _, err := q.Evict(t.Context(), 16, requests...); err != nil || time.Since(began) != 20*time.Second {
			t.Errorf("took %v; error: %v", time.Since(began), err)
		}
	})
}
