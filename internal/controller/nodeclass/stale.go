package nodeclass

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
)

// ConditionDataStale is True while a read that a class rests on fails, and absent
// otherwise. It has no bearing on Ready. It is also the reason of the event that says so.
const ConditionDataStale = "AWSDataStale"

// reasonDataFresh is that of the event which says that every read works again.
const reasonDataFresh = "AWSDataFresh"

func (r *Reconciler) reportStaleness(class *awsv1.EC2NodeClass, record *record) {
	var own []cloud.Staleness
	for _, c := range r.checks {
		if stale, ok := record.attempts[c.condition].staleness(c); ok {
			stale.Class = class.Name
			own = append(own, stale)
		}
	}
	r.Classes.ReportStale(class.Name, own)

	var calls, lines []string
	for _, stale := range append(shared(r.Stock.Inventory()), own...) {
		if !slices.Contains(calls, stale.Call) {
			calls, lines = append(calls, stale.Call), append(lines, stale.String())
		}
	}
	if len(lines) == 0 {
		class.RemoveCondition(ConditionDataStale)
		return
	}
	class.SetCondition(ConditionDataStale, metav1.ConditionTrue, reasonNoAnswer, strings.Join(lines, ". "), r.Clock.Now())
}

// shared returns the stale sources that all classes rest on.
func shared(inventory *cloud.Inventory) []cloud.Staleness {
	return slices.DeleteFunc(slices.Clone(inventory.Stale), func(s cloud.Staleness) bool { return s.Class != "" })
}

// announce sends an event for each trouble that is new, and when staleness ends.
func (r *Reconciler) announce(before, class *awsv1.EC2NodeClass) {
	for _, now := range class.Status.Conditions {
		was := before.Condition(now.Type)
		switch {
		case was != nil && was.Status == now.Status && was.Message == now.Message:
		case now.Type == ConditionDataStale:
			r.Recorder.Event(class, corev1.EventTypeWarning, ConditionDataStale, now.Message)
		case now.Status == metav1.ConditionFalse && now.Type != awsv1.ConditionReady && now.Reason != reasonDependencies:
			r.Recorder.Event(class, corev1.EventTypeWarning, now.Reason, now.Message)
		}
	}
	if before.IsTrue(ConditionDataStale) && !class.IsTrue(ConditionDataStale) {
		r.Recorder.Event(class, corev1.EventTypeNormal, reasonDataFresh, "Every read from AWS works again")
	}
}

// watchInventory has every class reconciled when a shared source fails or
// recovers, and when EC2 has aborted an instance.
func (r *Reconciler) watchInventory(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	changed := make(chan struct{}, 1)
	r.Stock.OnChange(func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	go func() {
		var last []cloud.Staleness
		var aborted []cloud.Instance
		for {
			inventory := r.Stock.Inventory()
			sameAborted := slices.EqualFunc(inventory.Aborted, aborted, func(a, b cloud.Instance) bool { return a.ID == b.ID })
			if stale := shared(inventory); !slices.Equal(stale, last) || !sameAborted {
				last, aborted = stale, inventory.Aborted
				r.mu.Lock()
				for name := range r.records {
					queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: name}})
				}
				r.mu.Unlock()
			}
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
		}
	}()
	return nil
}
