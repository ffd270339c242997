package snapshot_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

var spreadOverZones = model.Options{DefaultSpread: []corev1.TopologySpreadConstraint{
	{MaxSkew: 2, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule},
}}

// labelledPod takes its owner as "apiVersion kind name", or nothing.
func labelledPod(name, podLabels, owner string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}
	pod.Labels, _ = labels.ConvertSelectorToLabelsMap(podLabels)
	if ref := strings.Fields(owner); len(ref) > 0 {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: ref[0], Kind: ref[1], Name: ref[2], Controller: new(true)}}
	}
	return pod
}

func serviceFor(namespace, name, selector string) *corev1.Service {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	service.Spec.Selector, _ = labels.ConvertSelectorToLabelsMap(selector)
	return service
}

// counted names, for each pod with a spread over zones, the pods that it counts.
func counted(store *snapshot.Store) map[string]string {
	pods, all := store.Snapshot(noon).Pending, map[string]string{}
	for _, pod := range pods {
		for _, c := range pod.Spec.Spread {
			var names []string
			for _, other := range pods {
				if c.Selector.Labels.Matches(labels.Set(other.Spec.Labels)) {
					names = append(names, other.Name)
				}
			}
			if c.TopologyKey == corev1.LabelTopologyZone {
				all[pod.Name] = strings.Join(names, " ")
			}
		}
	}
	return all
}

func TestDefaultConstraintsCountThePodsOfServicesAndController(t *testing.T) {
	own := labelledPod("db-2", "app=db", "apps/v1 StatefulSet db")
	own.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: "rack"}}
	released := labelledPod("web-released", "app=web,pod-template-hash=new", "apps/v1 ReplicaSet web-new")
	snapshot.Release(released, model.Surge{})
	pods := []*corev1.Pod{
		released,
		labelledPod("web-new", "app=web,pod-template-hash=new", "apps/v1 ReplicaSet web-new"),
		labelledPod("web-old", "app=web,pod-template-hash=old", "apps/v1 ReplicaSet web-old"),
		labelledPod("db-0", "app=db,role=leader,statefulset.kubernetes.io/pod-name=db-0", "apps/v1 StatefulSet db"),
		labelledPod("db-1", "app=db,role=follower,statefulset.kubernetes.io/pod-name=db-1", "apps/v1 StatefulSet db"),
		own,
		labelledPod("legacy", "app=legacy", "v1 ReplicationController legacy"),
		labelledPod("kruise", "app=kruise", "apps.kruise.io/v1beta1 StatefulSet kruise"),
		labelledPod("job", "app=web,tier=batch", "batch/v1 Job job"),
		labelledPod("bare", "tier=batch", ""),
	}
	byController := map[string]string{"web-new": "web-new", "web-old": "web-old", "db-0": "db-0 db-1 db-2", "db-1": "db-0 db-1 db-2", "legacy": "legacy"}
	services := []*corev1.Service{
		serviceFor("shop", "web", "app=web"), serviceFor("shop", "batch", "tier=batch"), serviceFor("shop", "external", ""),
		serviceFor("shop", "db-0", "statefulset.kubernetes.io/pod-name=db-0"), serviceFor("other", "kruise", "app=kruise"),
	}
	withServices := map[string]string{
		"web-new": "web-new", "web-old": "web-old", "db-0": "db-0", "db-1": "db-0 db-1 db-2", "legacy": "legacy", "job": "job", "bare": "bare job",
	}

	store := snapshot.NewStore()
	check := func(when string, want map[string]string) {
		t.Helper()
		if diff := cmp.Diff(want, counted(store)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", when, diff)
		}
	}
	keys := func() (keys []string) {
		for _, pod := range store.Snapshot(noon).Pending {
			keys = append(keys, pod.Spec.Key)
		}
		return keys
	}
	for _, pod := range pods {
		store.SetPod(pod)
	}
	plain := keys()
	store.SetOptions(spreadOverZones)
	check("without Services", byController)
	for _, service := range services {
		store.SetService(service)
	}
	check("with Services", withServices)
	if store.SetOptions(model.Options{}); !slices.Equal(keys(), plain) {
		t.Error("without default constraints, Services changed a pod's key")
	}
	store.SetOptions(spreadOverZones)
	check("with the Services known first", withServices)
	for _, service := range services {
		store.DeleteService(service)
	}
	check("after the Services have gone", byController)
}

func TestABuffersPodsSpreadAsTheirServiceWould(t *testing.T) {
	store := snapshot.NewStore()
	store.SetOptions(spreadOverZones)
	store.SetService(serviceFor("shop", "web", "app=web"))
	for app, want := range map[string]bool{"web": true, "other": false} {
		template := &corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app}}}
		if got := store.BufferPodSpec(&metav1.ObjectMeta{Namespace: "shop", Name: app}, template).MustSpread(); got != want {
			t.Errorf("the buffer of %s must spread: %t, want %t", app, got, want)
		}
	}
}

func TestTheFlagsScoringStrategyWinsOverThatOfEKS(t *testing.T) {
	store := snapshot.NewStore()
	before := store.Generation()
	store.SetInventory(&cloud.Inventory{Scoring: model.ScoringStrategy{Type: model.MostAllocated}})
	if got := fmt.Sprint(store.Snapshot(noon).Options.Scoring); got != "MostAllocated" || store.Generation() == before {
		t.Errorf("got %s in generation %d, want what EKS reports in a new one", got, store.Generation())
	}
	store.SetOptions(model.Options{Scoring: model.ScoringStrategy{Type: model.LeastAllocated}})
	if got := store.Snapshot(noon).Options.Scoring.Type; got != model.LeastAllocated {
		t.Errorf("got %s, want the flag's", got)
	}
}
