package kube

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
)

// A quota is a ResourceQuota with the pods that count against it. Other objects do not count.
type quota struct {
	*corev1.ResourceQuota
	// charges holds what each pod adds to used.
	charges map[*pod]corev1.ResourceList
	used    corev1.ResourceList
	// rejected holds the timers of the controllers that wait for room.
	rejected []*eventqueue.Timer
	publish  *eventqueue.Timer
}

func (c *Cluster) quotaChanged(object *corev1.ResourceQuota) {
	if i := slices.IndexFunc(c.quotas, func(q *quota) bool { return q.ResourceQuota == object }); i >= 0 {
		c.quotas[i].retryRejected()
		c.quotas = slices.Delete(c.quotas, i, i+1)
	}
	if !c.Holds(object) {
		return
	}
	for _, scope := range scopesOf(object) {
		if !slices.Contains(modelledScopes, scope.ScopeName) {
			c.Warn(fmt.Sprintf("ResourceQuota %s has no effect: the simulator does not model the scope %s", nameOf(object), scope.ScopeName))
		}
	}
	q := &quota{ResourceQuota: object, charges: map[*pod]corev1.ResourceList{}, used: corev1.ResourceList{}}
	q.publish = c.clock.NewTimer(func() {
		if slices.Contains(c.quotas, q) && q.updateStatus() {
			c.notify(object, false)
		}
	})
	c.quotas = append(c.quotas, q)
	for _, p := range c.pods {
		q.charge(p)
	}
	q.updateStatus()
}

// chargeQuotas takes in a pod that is new, has finished or is gone. A terminating pod still counts.
func (c *Cluster) chargeQuotas(p *pod) {
	for _, q := range c.quotas {
		q.charge(p)
	}
}

func (q *quota) charge(p *pod) {
	if old, charged := q.charges[p]; charged {
		q.add(old, (*resource.Quantity).Sub)
		delete(q.charges, p)
		q.retryRejected()
	}
	if !p.gone && quotaCovers(q.ResourceQuota, p.Pod) {
		q.charges[p] = quotaUsage(p.Pod)
		q.add(q.charges[p], (*resource.Quantity).Add)
	}
}

func (q *quota) add(usage corev1.ResourceList, operation func(*resource.Quantity, resource.Quantity)) {
	for name := range q.Spec.Hard {
		used := q.used[name]
		operation(&used, usage[name])
		q.used[name] = used
	}
	q.publish.In(0)
}

func (q *quota) retryRejected() {
	for _, timer := range q.rejected {
		timer.In(0)
	}
	q.rejected = nil
}

// updateStatus updates the status, and reports whether it has changed.
func (q *quota) updateStatus() bool {
	before := q.Status
	q.Status = corev1.ResourceQuotaStatus{Hard: q.Spec.Hard.DeepCopy(), Used: corev1.ResourceList{}}
	for name, hard := range q.Spec.Hard {
		used := q.used[name].DeepCopy()
		used.Format = hard.Format
		q.Status.Used[name] = used
	}
	return !equality.Semantic.DeepEqual(before, q.Status)
}

// check is the ResourceQuota admission plugin, for one quota and a pod that the other plugins have admitted.
func (q *quota) check(p *corev1.Pod) error {
	if !quotaCovers(q.ResourceQuota, p) {
		return nil
	}
	usage := quotaUsage(p)
	for _, name := range slices.Sorted(maps.Keys(q.Spec.Hard)) {
		if leavesUnstated(p, name) {
			return fmt.Errorf("failed quota: %s: must specify %s", q.Name, name)
		}
		requested, used, hard := usage[name], q.used[name], q.Spec.Hard[name]
		total := used.DeepCopy()
		if total.Add(requested); !requested.IsZero() && total.Cmp(hard) > 0 {
			return fmt.Errorf("exceeded quota: %s, requested: %s=%s, used: %[2]s=%[4]s, limited: %[2]s=%[5]s", q.Name, name, &requested, &used, &hard)
		}
	}
	return nil
}

// checkQuotas returns the first quota that rejects a new pod, and why.
func (c *Cluster) checkQuotas(p *corev1.Pod) (*quota, error) {
	for _, q := range c.quotas {
		if err := q.check(p); err != nil {
			return q, err
		}
	}
	return nil, nil
}

// fitsQuotas reports whether a controller may create a pod. If not, retry fires when that may have changed.
func (c *Cluster) fitsQuotas(owner Object, p *corev1.Pod, retry *eventqueue.Timer) bool {
	q, err := c.checkQuotas(p)
	if err != nil && !slices.Contains(q.rejected, retry) {
		q.rejected = append(q.rejected, retry)
		c.Record(owner, kindOf(owner), "FailedCreate", err.Error())
	}
	return err == nil
}
