package scenario

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario/hpa"
)

const (
	never = time.Duration(math.MaxInt64)
	// lookAhead bounds the search for the next sync that scales a workload.
	lookAhead = 5 * time.Minute
)

// An autoscaledWorkload is a workload that has an HPA.
type autoscaledWorkload struct {
	hpa.Autoscaler
	// implicit is set if a load step gave it the HPA, and no object did.
	implicit bool
	// demand has no curve until a load step gives it one.
	demand   demand
	nextSync time.Duration
}

// sync takes the HPA's next sync, and returns the replicas after it.
func (w *autoscaledWorkload) sync(replicas int) int {
	now := w.nextSync
	w.nextSync += hpa.SyncPeriod
	if w.demand.curve == nil {
		return w.Spec.Bound(replicas)
	}
	return w.Sync(now, replicas, w.demand.next(now))
}

// nextScaling returns the time of the next sync that will change the replicas, or limit if that is sooner.
func (w *autoscaledWorkload) nextScaling(replicas int, limit time.Duration) time.Duration {
	trial := *w
	trial.Autoscaler = w.Clone()
	for trial.nextSync < limit {
		if at := trial.nextSync; trial.sync(replicas) != replicas {
			return at
		}
	}
	return limit
}

// planScaling finds when an HPA will next scale, unless a step comes first.
// Most syncs change nothing, and the world need not be stopped and observed for those.
func (r *runner) planScaling() {
	r.forgetFoundTargets()
	r.scaleAt = never
	for workload, w := range r.autoscaled {
		r.scaleAt = w.nextScaling(r.last.Replicas[workload], min(r.scaleAt, r.now+lookAhead))
	}
}

// syncHPAs takes every sync that is due, and reports whether it scaled a workload. It does not observe.
func (r *runner) syncHPAs(ctx context.Context) (scaled bool, err error) {
	now := r.elapsed()
	for _, workload := range slices.SortedFunc(maps.Keys(r.autoscaled), compareWorkloads) {
		w, replicas := r.autoscaled[workload], r.last.Replicas[workload]
		for w.nextSync <= now {
			replicas = w.sync(replicas)
		}
		if replicas == r.last.Replicas[workload] {
			continue
		}
		step := &Step{Scale: &Scale{Target: workload.target(), Replicas: &replicas}}
		if _, err := r.world.Do(ctx, step); err != nil {
			return false, inStep("the HPA of "+workload.Name, step, err)
		}
		scaled = true
	}
	return scaled, nil
}

// catchUpHPAs takes the syncs that are due, so that a step cannot change what they saw.
func (r *runner) catchUpHPAs(ctx context.Context) error {
	scaled, err := r.syncHPAs(ctx)
	if scaled {
		r.look()
	}
	return err
}

// mayChangeHPAs reports whether a step may have added, changed or deleted an HPA.
func (r *runner) mayChangeHPAs(step *Step) bool {
	if step.Delete != nil || step.Patch != nil && canonicalKind(step.Patch.Kind, hpa.Kind) == hpa.Kind {
		return len(r.autoscaled) > 0
	}
	return hasKind(step.Apply, hpa.Kind)
}

// readHPAs takes the HPAs from the world. A workload keeps its load for as long as it has an HPA.
func (r *runner) readHPAs(ctx context.Context) error {
	objects, err := r.world.List(ctx, hpa.Kind)
	if err != nil {
		return err
	}
	slices.SortFunc(objects, func(a, b metav1.Object) int { return strings.Compare(a.GetName(), b.GetName()) })
	owners := map[Workload]string{}
	for _, object := range objects {
		spec, err := parseHPA(object)
		if err != nil {
			return err
		}
		workload := Workload{Kind: spec.TargetKind, Name: cmp.Or(object.GetNamespace(), metav1.NamespaceDefault) + "/" + spec.TargetName}
		if !slices.Contains(autoscaledKinds, workload.Kind) {
			r.warn("HPA %s has no effect: its target is %s %s, and only a Deployment or a StatefulSet is scaled", object.GetName(), workload.Kind, workload.Name)
			continue
		}
		if other, taken := owners[workload]; taken {
			return fmt.Errorf("the HPAs %s and %s both scale %s %s", other, object.GetName(), workload.Kind, workload.Name)
		}
		owners[workload] = object.GetName()
		if r.autoscaled[workload] == nil {
			r.autoscaled[workload] = &autoscaledWorkload{nextSync: r.now}
			r.awaitedTargets[workload] = object.GetName()
		}
		r.autoscaled[workload].Spec, r.autoscaled[workload].implicit = spec, false
	}
	maps.DeleteFunc(r.autoscaled, func(workload Workload, w *autoscaledWorkload) bool {
		_, exists := r.last.Replicas[workload]
		return owners[workload] == "" && (!w.implicit || !exists)
	})
	return nil
}

func (r *runner) forgetFoundTargets() {
	maps.DeleteFunc(r.awaitedTargets, func(workload Workload, _ string) bool {
		_, exists := r.last.Replicas[workload]
		return exists
	})
}

// warnOfMissingTargets is for the end of a run, since any step may create an HPA's target.
func (r *runner) warnOfMissingTargets() {
	for _, workload := range slices.SortedFunc(maps.Keys(r.awaitedTargets), compareWorkloads) {
		r.warn("HPA %s had no effect: its target, %s %s, did not exist", r.awaitedTargets[workload], workload.Kind, workload.Name)
	}
}

func (r *runner) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); r.watcher.Warn != nil && !r.warned[text] {
		r.warned[text] = true
		r.watcher.Warn(text)
	}
}

// autoscaledKinds lists the kinds that an HPA can scale in every world.
var autoscaledKinds = []string{"Deployment", "StatefulSet"}

func parseHPA(object metav1.Object) (hpa.Spec, error) {
	data, err := json.Marshal(object)
	if err != nil {
		return hpa.Spec{}, err
	}
	spec, err := hpa.Parse(data)
	if err != nil {
		return spec, fmt.Errorf("%s %s: %w", hpa.Kind, object.GetName(), err)
	}
	spec.MinReplicas, spec.MaxReplicas = min(spec.MinReplicas, MaxReplicas), min(spec.MaxReplicas, MaxReplicas)
	return spec, nil
}

// setLoad takes a load step.
func (r *runner) setLoad(ctx context.Context, field string, curve *LoadCurve) error {
	if err := r.catchUpHPAs(ctx); err != nil {
		return err
	}
	if err := r.readHPAs(ctx); err != nil {
		return err
	}
	workloads, err := r.loaded(ctx, curve)
	if err != nil {
		return err
	}
	seed := r.random(field).Uint64()
	for _, workload := range workloads {
		w := cmp.Or(r.autoscaled[workload], &autoscaledWorkload{implicit: true})
		if w.implicit && curve.Autoscale != nil {
			w.Spec = hpa.Default(curve.Autoscale.MinReplicas, curve.Autoscale.MaxReplicas)
		}
		if w.demand.curve == nil {
			// Syncs count from the step, so they meet the same load in every world.
			w.nextSync = r.now
		}
		base := float64(w.Spec.Bound(r.last.Replicas[workload])) * cmp.Or(curve.Utilization, float64(w.Spec.Utilization))
		w.demand = newDemand(curve, r.now, base, rand.NewPCG(seed, hash(workload.Name)))
		r.autoscaled[workload] = w
	}
	r.planScaling()
	return nil
}

// loaded returns the workloads that a load step applies to. There is at least one.
func (r *runner) loaded(ctx context.Context, curve *LoadCurve) ([]Workload, error) {
	workloads, err := r.find(ctx, curve.Target)
	if err != nil {
		return nil, err
	}
	workloads = slices.DeleteFunc(workloads, func(w Workload) bool {
		return curve.Replicas != nil && !curve.Replicas.Contains(float64(r.last.Replicas[w]))
	})
	if len(workloads) == 0 {
		return nil, fmt.Errorf("no such workload has %s replicas", curve.Replicas)
	}
	workloads = slices.DeleteFunc(workloads, func(w Workload) bool { return curve.Autoscale == nil && r.autoscaled[w] == nil })
	switch {
	case len(workloads) == 0:
		return nil, errors.New("no such workload has an HPA: add one to the manifests, or autoscale: {} to the step")
	case len(workloads) < curve.Count:
		return nil, fmt.Errorf("found %d such workloads with an HPA", len(workloads))
	}
	return workloads[:cmp.Or(curve.Count, len(workloads))], nil
}

func compareWorkloads(a, b Workload) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Kind, b.Kind))
}
