package eventqueue_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
)

func TestEventsRunInOrderAndAlarmsOnce(t *testing.T) {
	start := time.Unix(100, 0)
	a := eventqueue.New(start)
	var log []string
	note := func(name string) func() { return func() { log = append(log, fmt.Sprint(name, "@", a.Since(start))) } }
	alarm := a.NewTimer(note("alarm"))
	for _, delay := range []time.Duration{5, 3, 4} {
		alarm.In(delay * time.Second)
	}
	a.After(time.Second, func() { a.After(0, note("third")) })
	a.After(time.Second, note("second"))
	a.After(time.Hour, note("never"))
	for a.Step(start.Add(time.Minute)) {
		log = append(log, "|")
	}
	if got, want := fmt.Sprint(log, a.Since(start)), "[second@1s third@1s | alarm@3s | |] 1m0s"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
