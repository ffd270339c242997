package nodepool

import (
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

// A pool is unhealthy once tooMany of its last attemptsKept claims have timed out.
const attemptsKept, tooMany = 4, 2

// Health remembers whether each pool's latest claims got a node, for the
// NodeRegistrationHealthy condition. The zero value is ready to use.
type Health struct {
	mu    sync.Mutex
	pools map[string][]bool
}

// Record notes that one of a pool's claims registered, or timed out.
func (h *Health) Record(pool string, registered bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.pools == nil {
		h.pools = map[string][]bool{}
	}
	attempts := slices.Concat(h.pools[pool], []bool{registered})
	h.pools[pool] = attempts[max(0, len(attempts)-attemptsKept):]
}

func (h *Health) forget(pool string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.pools, pool)
}

func (h *Health) count(pool string) (registered, failed int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, ok := range h.pools[pool] {
		if ok {
			registered++
		}
	}
	return registered, len(h.pools[pool]) - registered
}

// setCondition starts afresh when the pool or its class has been edited.
func (h *Health) setCondition(pool *karpv1.NodePool, class *awsv1.EC2NodeClass, now time.Time) {
	const kind = karpv1.ConditionNodeRegistrationHealthy
	if class == nil {
		return
	}
	if old := pool.Condition(kind); old == nil || old.ObservedGeneration != pool.Generation || pool.Status.NodeClassObservedGeneration != class.Generation {
		h.forget(pool.Name)
		pool.SetCondition(kind, metav1.ConditionUnknown, "AwaitingRegistration", "no node has joined with these settings yet", now)
		pool.Status.NodeClassObservedGeneration = class.Generation
	}
	if registered, failed := h.count(pool.Name); failed >= tooMany {
		message := fmt.Sprintf("%d of the last %d NodeClaims timed out before a node joined", failed, registered+failed)
		pool.SetCondition(kind, metav1.ConditionFalse, "RegistrationFailed", message, now)
	} else if registered > 0 {
		pool.SetCondition(kind, metav1.ConditionTrue, "", "", now)
	}
}
