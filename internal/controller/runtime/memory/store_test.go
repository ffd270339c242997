package memory_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/memory"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A server holds one ConfigMap, which exists from the start.
type server struct {
	corev1client.ConfigMapInterface

	mu     sync.Mutex
	value  []byte
	limit  int
	outage error
	tries  int
}

func (s *server) Get(context.Context, string, metav1.GetOptions) (*corev1.ConfigMap, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if apierrors.IsForbidden(s.outage) {
		return nil, s.outage
	}
	return &corev1.ConfigMap{Data: map[string]string{"version": "1"}, BinaryData: map[string][]byte{"value": s.value}}, nil
}

func (s *server) Update(_ context.Context, object *corev1.ConfigMap, _ metav1.UpdateOptions) (*corev1.ConfigMap, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tries++
	switch size := len(object.BinaryData["value"]) + len(object.Data["version"]); {
	case s.outage != nil:
		return nil, s.outage
	case size > corev1.MaxSecretSize:
		return nil, errors.New("must have at most 1048576 bytes")
	case s.limit > 0 && size > s.limit:
		return nil, apierrors.NewRequestEntityTooLargeError("")
	}
	s.value = object.BinaryData["value"]
	return object, nil
}

func (s *server) setOutage(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outage = err
}

// writes returns the attempts since its last call.
func (s *server) writes() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, s.tries = s.tries, 0
	return n
}

// saved returns what the next leader would find if this one were killed now.
func (s *server) saved(t *testing.T) (m model.Memory) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := json.Unmarshal(s.value, &m); err != nil {
		t.Fatal(err)
	}
	return m
}

// start runs a store in the test's synctest bubble, so its time is virtual.
func start(t *testing.T, s *server) (k *memory.Store, stop func()) {
	log := slog.New(slog.DiscardHandler)
	k = memory.NewStore(memory.NewMemoryConfigMap(s, log), func(model.Memory) {}, clock.RealClock{}, log)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { loop.NewSupervisor(prometheus.NewRegistry(), clock.RealClock{}, log).Run(ctx, k.Loop()) })
	synctest.Wait()
	return k, func() { cancel(); running.Wait() }
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestVersion1OpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/version-1.json")
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		s := &server{value: stored}
		k, stop := start(t, s)
		stop()
		loaded, err := json.Marshal(k.Get())
		var got, want map[string]any
		err = errors.Join(err, json.Unmarshal(loaded, &got), json.Unmarshal(stored, &want))
		// These held the state of rate limits that no longer exist.
		for _, name := range []string{"spent", "sweeps", "gathering", "settled"} {
			delete(want["disruption"].(map[string]any), name)
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("loaded %s (%v)", loaded, err)
		}
		if n := s.writes(); n > 0 {
			t.Errorf("nothing changed, and there were %d writes", n)
		}
	})
}

func TestBusyClusterIsWrittenSeldomAndLosesNothingOnShutdown(t *testing.T) {
	for name, c := range map[string]struct {
		change func(m *model.Memory, second int)
		most   int
	}{
		"the same value": {func(*model.Memory, int) {}, 0},
		"pods come and go": {func(m *model.Memory, second int) {
			m.Disruption.Target.Leaving = []model.LeavingNode{{Claim: fmt.Sprint(second / 10)}}
		}, 60},
		"launches are refused": {func(m *model.Memory, second int) {
			m.Cooldowns = []model.Cooldown{{InstanceType: fmt.Sprint(second)}}
		}, 60},
		"an operation evicts every second": {func(m *model.Memory, second int) {
			m.Disruption.Operations = []model.Operation{{ID: "a", Evicted: second}}
		}, 250},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{}
				k, stop := start(t, s)
				s.writes()
				for second := range 3600 {
					k.Update(func(m *model.Memory) { c.change(m, second) })
					pass(time.Second)
				}
				if n := s.writes(); n > c.most || n < c.most*9/10 {
					t.Errorf("%d writes in an hour, want about %d and no more", n, c.most)
				}
				k.Update(func(m *model.Memory) { m.Disruption.Target.Leaving = []model.LeavingNode{{Claim: "last"}} })
				if stop(); s.saved(t).Disruption.Target.Leaving[0].Claim != "last" {
					t.Error("the last change was lost")
				}
			})
		})
	}
}

func TestWhatASuccessorNeedsIsSavedWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		k, _ := start(t, s)
		if s.saved(t).Disruption.TakenOver.IsZero() {
			t.Error("the time of the take-over was not saved")
		}
		for second := range 600 {
			k.Update(func(m *model.Memory) { m.Disruption.Target.Leaving = []model.LeavingNode{{Claim: fmt.Sprint(second)}} })
			pass(time.Second)
		}
		running := func(op model.Operation) func(*model.Memory) {
			return func(m *model.Memory) { m.Disruption.Operations = []model.Operation{op} }
		}
		for i, change := range []func(*model.Memory){
			running(model.Operation{ID: "a", Nodes: []string{"n1", "n2"}}),
			running(model.Operation{ID: "a", Nodes: []string{"n1"}}),
			running(model.Operation{ID: "a", Nodes: []string{"n1"}, Launched: 1}),
			running(model.Operation{ID: "a", Nodes: []string{"n1"}, Launched: 1, Evicted: 1}),
			func(m *model.Memory) { m.Disruption.Operations = nil },
			func(m *model.Memory) { m.Observations.Breakers = []model.Breaker{{For: "web", Failures: 1}} },
			func(m *model.Memory) { m.Observations.Measurements = []model.Measurement{{Class: "default"}} },
			func(m *model.Memory) { m.SuspectSubnets = []model.SuspectSubnet{{Subnet: "subnet-a"}} },
		} {
			k.Update(change)
			pass(time.Second)
			if want, _ := json.Marshal(k.Get()); string(s.value) != string(want) {
				t.Errorf("after change %d the ConfigMap holds %s, want %s", i, s.value, want)
			}
		}
	})
}

func repeat[T any](n int, entry func(name string) T) []T {
	entries := make([]T, n)
	for i := range entries {
		entries[i] = entry(fmt.Sprintf("%0200d", i))
	}
	return entries
}

func TestMemoryThatDoesNotFitKeepsWhatMattersMost(t *testing.T) {
	moves := repeat(5000, func(name string) model.Relocation { return model.Relocation{Workload: name} })
	addMoves := func(m *model.Memory) { m.Disruption.Moves = moves }
	addOperation := func(op model.Operation) func(*model.Memory) {
		return func(m *model.Memory) { m.Disruption.Operations = append(m.Disruption.Operations, op) }
	}
	for name, c := range map[string]struct {
		grow  func(*model.Memory)
		limit int
	}{
		"many moves":           {grow: addMoves},
		"a lower limit":        {grow: addMoves, limit: 100 << 10},
		"a vast operation":     {grow: addOperation(model.Operation{Nodes: repeat(6000, strings.Clone)})},
		"a price JSON refuses": {grow: addOperation(model.Operation{Price: math.NaN()})},
		"a vast name": {grow: func(m *model.Memory) {
			m.Disruption.Target.Leaving = []model.LeavingNode{{Claim: strings.Repeat("x", 2<<20)}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{limit: c.limit}
				k, _ := start(t, s)
				k.Update(func(m *model.Memory) {
					m.Disruption.Operations, m.Observations.Breakers = []model.Operation{{ID: "a"}}, []model.Breaker{{For: "web"}}
					c.grow(m)
				})
				held := len(k.Get().Disruption.Moves)
				pass(time.Hour)

				saved := s.saved(t)
				if h := saved.Disruption; len(h.Operations) != 1 || h.Operations[0].ID != "a" || len(saved.Observations.Breakers) != 1 || h.TakenOver.IsZero() {
					t.Errorf("saved %.300s", s.value)
				}
				if kept := saved.Disruption.Moves; held > 0 && (len(kept) < 100 || !reflect.DeepEqual(kept, moves[held-len(kept):])) {
					t.Errorf("saved %d moves, want the newest that fit", len(kept))
				}
				if n := s.writes(); n > 6 || len(k.Get().Disruption.Moves) != held {
					t.Errorf("%d writes, and %d of %d moves are left in the process", n, len(k.Get().Disruption.Moves), held)
				}
			})
		})
	}
}

func TestCooldownsOfSingleTypesAreShedBeforeWiderOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		k, stop := start(t, s)
		until := time.Now().Add(time.Minute)
		k.Update(func(m *model.Memory) {
			m.Cooldowns = append([]model.Cooldown{{Zone: "live", Until: until}, {Zone: "lapsed"}},
				repeat(6000, func(name string) model.Cooldown { return model.Cooldown{InstanceType: name, Until: until} })...)
		})
		stop()
		if text := string(s.value); !strings.Contains(text, "live") || strings.Contains(text, "lapsed") || len(s.saved(t).Cooldowns) < 3000 {
			t.Errorf("saved %d cool-downs, ending %s", len(s.saved(t).Cooldowns), text[max(0, len(text)-300):])
		}
	})
}

func TestFailedWritesBackOffAndResume(t *testing.T) {
	for name, outage := range map[string]error{
		"etcd is down":                          apierrors.NewServiceUnavailable(""),
		"the API server has not read the roles": apierrors.NewForbidden(corev1.Resource("configmaps"), memory.MemoryName, errors.New("no role")),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{}
				k, _ := start(t, s)
				s.setOutage(outage)
				k.Update(func(m *model.Memory) { m.Disruption.Operations = []model.Operation{{ID: "a"}} })
				if pass(time.Hour); s.writes() > 70 {
					t.Error("tried much more than once a minute")
				}
				s.setOutage(nil)
				if pass(time.Minute); len(s.saved(t).Disruption.Operations) == 0 {
					t.Error("nothing was saved after the outage")
				}
			})
		})
	}
}

func TestOnlyALastingRefusalMakesALeaderStartWithoutItsMemory(t *testing.T) {
	for refusal, operations := range map[time.Duration]int{5 * time.Second: 1, time.Minute: 0} {
		synctest.Test(t, func(t *testing.T) {
			s := &server{value: []byte(`{"disruption":{"operations":[{"id":"a"}]}}`)}
			s.setOutage(apierrors.NewForbidden(corev1.Resource("configmaps"), memory.MemoryName, errors.New("no role")))
			k, _ := start(t, s)
			pass(refusal)
			s.setOutage(nil)
			pass(5 * time.Second)
			if got := k.Get().Disruption; len(got.Operations) != operations || got.TakenOver.IsZero() {
				t.Errorf("after a refusal of %s the memory is %+v, want it loaded with %d operations", refusal, got, operations)
			}
		})
	}
}

func TestTwoBriefRefusalsDoNotAddUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{value: []byte(`{"disruption":{"operations":[{"id":"a"}]}}`)}
		refusal := apierrors.NewForbidden(corev1.Resource("configmaps"), memory.MemoryName, errors.New("no role"))
		s.setOutage(refusal)
		k, _ := start(t, s)
		for _, next := range []error{errors.New("connection refused"), refusal, nil, nil} {
			pass(7 * time.Second)
			s.setOutage(next)
		}
		if got := k.Get().Disruption; len(got.Operations) != 1 {
			t.Errorf("the memory is %+v, want the saved operation", got)
		}
	})
}

func TestTheLedgerIsSavedBesideTheMemoryAndGivesWayToIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{value: []byte(`{"ledger":"old"}`)}
		restart := func(stop func(), want string) (*memory.Store, func()) {
			t.Helper()
			stop()
			k, stop := start(t, s)
			if got := string(k.Ledger()); got != want || k.Get().Disruption.TakenOver.IsZero() {
				t.Errorf("the ledger is %q, want %q", got, want)
			}
			return k, stop
		}
		_, stop := start(t, s) // It writes the time of its take-over.
		k, stop := restart(stop, `"old"`)

		s.writes()
		for range 600 {
			k.SaveLedger(func() json.RawMessage { return []byte(`"new"`) })
			pass(time.Second)
		}
		if pass(time.Hour); s.writes() != 11 {
			t.Error("ten minutes of changes were not written once a minute")
		}
		k, stop = restart(stop, `"new"`)

		k.SaveLedger(func() json.RawMessage { return []byte(`"` + strings.Repeat("x", corev1.MaxSecretSize) + `"`) })
		_, stop = restart(stop, "")
		stop()
	})
}
