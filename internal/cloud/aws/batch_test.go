package aws

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
)

// itemsOf returns one waiting caller for each ID.
func itemsOf(ctx context.Context, ids ...string) (items []*batchItem[bool]) {
	for _, id := range ids {
		items = append(items, &batchItem[bool]{ctx: ctx, id: id, done: make(chan struct{})})
	}
	return items
}

func TestABatchLastsWhileAnyCallerWaits(t *testing.T) {
	first, leave := context.WithCancel(t.Context())
	defer leave()
	items := append(itemsOf(first, "a1"), itemsOf(t.Context(), "a2")...)
	calls := 0
	b := batcher[bool]{send: func(ctx context.Context, _ []string) (map[string]bool, error) {
		calls++
		if leave(); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return map[string]bool{"a1": true, "a2": true}, nil
	}}
	if b.run(items); items[1].err != nil || calls != 1 {
		t.Errorf("the second caller got %v after %d calls", items[1].err, calls)
	}
}

func TestABatchEndsWithItsLastCaller(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	ended := make(chan struct{})
	unmeasured := prometheus.ObserverFunc(func(float64) {})
	b := batcher[bool]{size: unmeasured, wait: unmeasured, send: func(ctx context.Context, _ []string) (map[string]bool, error) {
		defer close(ended)
		leave()
		<-ctx.Done()
		return nil, ctx.Err()
	}}
	if _, err := b.do(ctx, "a1"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-ended
}

func TestAFailedBatchIsSplitOnlyAsFarAsCanHelp(t *testing.T) {
	answer := func(status int, code string) error {
		return callError(describeInstances, &smithyhttp.ResponseError{
			Response: &smithyhttp.Response{Response: &http.Response{StatusCode: status}}, Err: &smithy.GenericAPIError{Code: code},
		})
	}
	for name, c := range map[string]struct {
		// A call fails if one of its IDs starts with bad. An ID's letter is its zone.
		bad          string
		err          error
		calls, found int
	}{
		"EC2 is down":         {"", answer(500, "InternalError"), 3, 0},
		"a zone is down":      {"b", answer(500, "InternalError"), 3, 3},
		"EC2 is out of reach": {"", &cloud.CallError{Message: "no answer: connection refused"}, 1, 0},
		"credentials ran out": {"", answer(401, "AuthFailure"), 1, 0},
		"reading is denied":   {"", answer(403, "UnauthorizedOperation"), 1, 0},
		"it is throttled":     {"", answer(503, "RequestLimitExceeded"), 1, 0},
		"one is unknown":      {"b2", answer(400, instanceNotFound), 7, 5},
	} {
		var mu sync.Mutex
		calls := 0
		b := batcher[bool]{zoneOf: func(id string) string { return id[:1] }, send: func(_ context.Context, ids []string) (map[string]bool, error) {
			mu.Lock()
			defer mu.Unlock()
			calls++
			if slices.ContainsFunc(ids, func(id string) bool { return strings.HasPrefix(id, c.bad) }) {
				return nil, c.err
			}
			found := map[string]bool{}
			for _, id := range ids {
				found[id] = true
			}
			return found, nil
		}}
		items := itemsOf(t.Context(), "a1", "a2", "a3", "b1", "b2", "b3")
		b.run(slices.Clone(items))
		found := len(slices.DeleteFunc(items, func(item *batchItem[bool]) bool { return item.err != nil }))
		if calls != c.calls || found != c.found {
			t.Errorf("%s: %d calls found %d instances, want %d and %d", name, calls, found, c.calls, c.found)
		}
	}
}
