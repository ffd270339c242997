package scenario

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// everyNamespace is the namespace with which a load or rollout step selects from the whole cluster.
const everyNamespace = "*"

// completeWorkload validates a target whose workloads the runner finds itself. The first kind is the default.
func (t *Target) completeWorkload(p *problems, field string, kinds ...string) {
	t.Kind = canonicalKind(cmp.Or(t.Kind, kinds[0]), kinds...)
	oneOf(p, field+".kind", t.Kind, kinds...)
	t.validate(p, field)
}

// canonicalKind returns the one of kinds that a name such as deployments.apps stands for, or else the name.
func canonicalKind(name string, kinds ...string) string {
	resource, _, _ := strings.Cut(name, ".")
	for _, kind := range kinds {
		if strings.EqualFold(resource, kind) || strings.EqualFold(resource, kind+"s") {
			return kind
		}
	}
	return name
}

func (w Workload) target() Target {
	namespace, name, _ := strings.Cut(w.Name, "/")
	return Target{Kind: w.Kind, Namespace: namespace, Name: name}
}

// find returns all the workloads that match a target, by name. There are at least one, and at least its Count.
func (r *runner) find(ctx context.Context, t Target) ([]Workload, error) {
	selector, err := labels.Parse(t.Selector)
	if err != nil {
		return nil, err
	}
	objects, err := r.world.List(ctx, t.Kind)
	if err != nil {
		return nil, err
	}
	var found []Workload
	for _, o := range objects {
		inNamespace := t.Namespace == everyNamespace || o.GetNamespace() == cmp.Or(t.Namespace, metav1.NamespaceDefault)
		named := t.Name == "" || t.Name == o.GetName()
		if inNamespace && named && o.GetDeletionTimestamp() == nil && selector.Matches(labels.Set(o.GetLabels())) {
			found = append(found, Workload{Kind: t.Kind, Name: o.GetNamespace() + "/" + o.GetName()})
		}
	}
	if len(found) < max(1, t.Count) {
		return nil, fmt.Errorf("found %d such objects", len(found))
	}
	slices.SortFunc(found, compareWorkloads)
	return found, nil
}

// rollOut replaces workloads' pods by the patch that kubectl rollout restart makes.
func (r *runner) rollOut(ctx context.Context, field string, t Target) error {
	workloads, err := r.find(ctx, t)
	if err != nil {
		return err
	}
	if t.Count > 0 {
		r.random(field).Shuffle(len(workloads), func(i, j int) { workloads[i], workloads[j] = workloads[j], workloads[i] })
		workloads = workloads[:t.Count]
	}
	restart := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":%q}}}}}`,
		r.world.Now().UTC().Format(time.RFC3339Nano))
	began := r.elapsed()
	for _, workload := range workloads {
		if _, err := r.world.Do(ctx, &Step{Patch: &Patch{Target: workload.target(), Merge: restart}}); err != nil {
			return err
		}
	}
	r.lookSince(began)
	return nil
}
