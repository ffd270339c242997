package kube_test

import (
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	object := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), object); err != nil {
		t.Fatal(err)
	}
	return object
}

const (
	ofDeployment = "labels: {app: web, pod-template-hash: 5d8f}, ownerReferences: [{kind: ReplicaSet, name: web-5d8f, controller: true}]"
	released     = "labels: {app: web}, annotations: {dovetail.sh/released: '{}'}, ownerReferences: [{kind: ReplicaSet, name: web-5d8f, controller: false}]"
	ofJob        = "ownerReferences: [{kind: Job, name: web, controller: true}]"
	savedWeb     = "metadata: {name: web, namespace: default}, "
)

// restore adds a saved pod on the node a1 for each piece of metadata, and lets a minute pass.
func (r *rig) restore(saved kube.SavedWorkloads, metadata ...string) (pods []*corev1.Pod) {
	for i, text := range metadata {
		pods = append(pods, parse[corev1.Pod](r.t, fmt.Sprintf(
			"{kind: Pod, metadata: {name: web-%d, namespace: default, %s}, spec: {nodeName: a1, containers: [{name: app}]}}", i, text)))
	}
	r.RestorePods(pods, saved)
	r.wait(time.Minute)
	return pods
}

func TestAMadeUpDeploymentHasTheSavedSettingsAndServices(t *testing.T) {
	r := newRig(t, "a1")
	service := parse[corev1.Service](t, "{kind: Service, "+savedWeb+"spec: {selector: {app: web, pod-template-hash: 5d8f}}}")
	r.Restore(service)
	saved := parse[appsv1.Deployment](t, "{"+savedWeb+"spec: {strategy: {type: Recreate}, paused: true, minReadySeconds: 7, progressDeadlineSeconds: 90}}")
	pods := r.restore(kube.SavedWorkloads{Deployments: []*appsv1.Deployment{saved}}, ofDeployment, ofDeployment)
	r.want("a1:2")
	if s := r.deployment().Spec; s.Strategy.Type != "Recreate" || !s.Paused || s.MinReadySeconds != 7 || *s.ProgressDeadlineSeconds != 90 {
		t.Errorf("the spec is %+v", s)
	}
	if key := appsv1.DefaultDeploymentUniqueLabelKey; service.Spec.Selector[key] != pods[1].Labels[key] {
		t.Errorf("the Service selects %v, and a pod has %v", service.Spec.Selector, pods[1].Labels)
	}
}

func TestASavedReleasedPodStaysReleased(t *testing.T) {
	for _, metadata := range [][]string{{released}, {released, ofDeployment}} {
		r := newRig(t, "a1")
		r.restore(kube.SavedWorkloads{}, metadata...)
		r.want("a1:2")
		if seen := r.Observe().Pods; !seen[0].Released || seen[1].Released || seen[0].Workload != seen[1].Workload || *r.deployment().Spec.Replicas != 1 {
			t.Errorf("the pods are %+v, of %d replicas", seen, *r.deployment().Spec.Replicas)
		}
		if template := r.deployment().Spec.Template; len(template.Annotations) > 0 {
			t.Errorf("the template has the annotations %v", template.Annotations)
		}
		r.Delete(r.deployment())
		r.wait(time.Minute)
		r.want("a1:0")
	}
}

func TestAMadeUpJobFailsAsTheSavedOneWould(t *testing.T) {
	const ignoring = "podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}"
	for text, want := range map[string]int{
		"metadata: {name: another}":                            0,
		savedWeb + "status: {failed: 5}":                       0,
		savedWeb + "status: {failed: 6}":                       1,
		savedWeb + "spec: {backoffLimit: 0}":                   1,
		savedWeb + "spec: {backoffLimit: 0, " + ignoring + "}": 0,
	} {
		r := newRig(t, "a1")
		pods := r.restore(kube.SavedWorkloads{Jobs: []*batchv1.Job{parse[batchv1.Job](t, "{"+text+"}")}}, ofJob)
		if err := r.Evict(pods[0], scenario.Evicted); err != nil {
			t.Fatal(err)
		}
		for end := r.clock.Now().Add(time.Minute); r.clock.Step(end); {
		}
		if got := r.Observe().FailedJobs; got != want || len(r.jobs()) != 1 {
			t.Errorf("%s: %d of %d Jobs failed, want %d of 1", text, got, len(r.jobs()), want)
		}
	}
}
