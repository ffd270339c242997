package e2e

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox"
)

// watchExits notes when the API server does not answer. Check logs the cause of
// each exit of a replica, and fails the test for those that no outage explains.
func watchExits(t *testing.T, box *sandbox.Sandbox, replicas []*sandbox.Controller) (check func()) {
	ctx, stop := context.WithCancel(t.Context())
	var outages []time.Time
	var watching sync.WaitGroup
	watching.Go(func() {
		answered := time.Now()
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			err := box.Cluster.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Timeout(slowAnswer).Do(ctx).Error()
			// A machine that stalls keeps the leader from the API server too.
			if ctx.Err() == nil && (err != nil || time.Since(answered) > slowAnswer) {
				outages = append(outages, time.Now())
			}
			answered = time.Now()
		}, 500*time.Millisecond)
	})
	return func() {
		stop()
		watching.Wait()
		for _, replica := range replicas {
			replica.Kill() // accounts for an exit that has yet to be noticed
			for _, exit := range replica.Exits() {
				if at := exit.Noticed.Format(time.TimeOnly); isExplained(exit, outages) {
					t.Logf("at %s, after an outage of the API server, %v", at, exit.Cause)
				} else {
					t.Errorf("at %s, for no good reason, %v", at, exit.Cause)
				}
			}
		}
	}
}

const (
	slowAnswer = 3 * time.Second
	// An exit follows its outage by at most exitLag: a leader tries to renew its
	// lease, and then to release it.
	exitLag = 30 * time.Second
)

// needsAPIServer matches the last words of a leader that could not renew its
// lease, and of a replica that started while the API server was down or had not read the roles.
var needsAPIServer = regexp.MustCompile(`(?m)^  dovetail: .*(leader election lost|cannot use the Kubernetes API|the controller may not|connection refused)`)

func isExplained(exit sandbox.Exit, outages []time.Time) bool {
	return needsAPIServer.MatchString(exit.Cause.Error()) &&
		slices.ContainsFunc(outages, func(outage time.Time) bool { return exit.Noticed.Sub(outage).Abs() <= exitLag })
}

func TestOnlyAnOutageOfTheAPIServerExplainsAnExit(t *testing.T) {
	outage := time.Date(2026, 7, 1, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		log       string
		after     time.Duration
		explained bool
	}{
		{"  dovetail: leader election lost", 12 * time.Second, true},
		{"  dovetail: leader election lost", time.Minute, false},
		{"  {\"error\":\"connection refused\"}\n  fatal error: concurrent map writes", time.Second, false},
		{"  dovetail: listen tcp 127.0.0.1:8081: bind: address already in use", time.Second, false},
	} {
		exit := sandbox.Exit{Noticed: outage.Add(c.after), Cause: errors.New("its log ends:\n" + c.log)}
		if isExplained(exit, []time.Time{outage}) != c.explained {
			t.Errorf("%q, %s after an outage: want explained to be %t", c.log, c.after, c.explained)
		}
	}
}
