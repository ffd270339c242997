package kube

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	quotaapi "github.com/dovetail-autoscaler/dovetail/api/autoscaling/quota"
	autoscalingv1beta1 "github.com/dovetail-autoscaler/dovetail/api/autoscaling/v1beta1"
	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	karpv1alpha1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1alpha1"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

type kindInfo struct {
	sample     Object
	namespaced bool
}

// modelled lists the kinds that have an effect. Others are only stored.
var modelled = map[string]kindInfo{
	"Deployment": {&appsv1.Deployment{}, true}, "ReplicaSet": {&appsv1.ReplicaSet{}, true},
	"StatefulSet": {&appsv1.StatefulSet{}, true}, "DaemonSet": {&appsv1.DaemonSet{}, true},
	"Job": {&batchv1.Job{}, true}, "CronJob": {&batchv1.CronJob{}, true}, "Pod": {&corev1.Pod{}, true},
	"PodDisruptionBudget": {&policyv1.PodDisruptionBudget{}, true}, "LimitRange": {&corev1.LimitRange{}, true},
	"PersistentVolumeClaim": {&corev1.PersistentVolumeClaim{}, true}, "ConfigMap": {&corev1.ConfigMap{}, true},
	"Service": {&corev1.Service{}, true}, "ResourceQuota": {&corev1.ResourceQuota{}, true},
	"PodTemplate": {&corev1.PodTemplate{}, true}, "CapacityBuffer": {&autoscalingv1beta1.CapacityBuffer{}, true},
	"ResourceClaim": {&resourcev1.ResourceClaim{}, true}, "ResourceClaimTemplate": {&resourcev1.ResourceClaimTemplate{}, true},

	"Namespace": {&corev1.Namespace{}, false}, "Node": {&corev1.Node{}, false},
	"PriorityClass": {&schedulingv1.PriorityClass{}, false}, "RuntimeClass": {&nodev1.RuntimeClass{}, false},
	"PersistentVolume": {&corev1.PersistentVolume{}, false}, "StorageClass": {&storagev1.StorageClass{}, false},
	"NodePool": {&karpv1.NodePool{}, false}, "NodeClaim": {&karpv1.NodeClaim{}, false},
	"EC2NodeClass": {&awsv1.EC2NodeClass{}, false}, "ENIConfig": {&unstructured.Unstructured{}, false},
	"NodeOverlay": {&karpv1alpha1.NodeOverlay{}, false}, "CapacityQuota": {&quotaapi.CapacityQuota{}, false},
	"DeviceClass": {&resourcev1.DeviceClass{}, false}, "ResourceSlice": {&resourcev1.ResourceSlice{}, false},
}

// Models reports whether objects of a kind have any effect.
func Models(kind string) bool { return modelled[kind].sample != nil }

// replace gives an object new content in place. Its status and finalizers, which are its controllers', stay.
func (c *Cluster) replace(old, content Object) error {
	if p, ok := old.(*corev1.Pod); ok {
		return c.replacePod(p, content)
	}
	before, err := specFields(old)
	if err != nil {
		return err
	}
	after, err := specFields(content)
	if err != nil {
		return err
	}
	if content.SetGeneration(old.GetGeneration()); !equality.Semantic.DeepEqual(before, after) {
		content.SetGeneration(old.GetGeneration() + 1)
	}
	if status := reflect.ValueOf(old).Elem().FieldByName("Status"); status.IsValid() {
		reflect.ValueOf(content).Elem().FieldByName("Status").Set(status)
	}
	content.SetUID(old.GetUID())
	content.SetResourceVersion(old.GetResourceVersion())
	content.SetCreationTimestamp(old.GetCreationTimestamp())
	content.SetDeletionTimestamp(old.GetDeletionTimestamp())
	content.SetFinalizers(old.GetFinalizers())
	reflect.ValueOf(old).Elem().Set(reflect.ValueOf(content).Elem())
	c.Changed(old)
	return nil
}

// replacePod takes only a pod's labels, annotations, ownerReferences and managedFields.
func (c *Cluster) replacePod(p *corev1.Pod, content Object) error {
	same := maps.Equal(p.Labels, content.GetLabels()) && equality.Semantic.DeepEqual(p.OwnerReferences, content.GetOwnerReferences())
	if owner := metav1.GetControllerOfNoCopy(p); !same && owner != nil && owner.Kind != "ReplicaSet" {
		return fmt.Errorf("the simulator cannot relabel a pod of a %s or change its owners; change the workload's template", owner.Kind)
	}
	p.Labels, p.Annotations, p.OwnerReferences = content.GetLabels(), content.GetAnnotations(), content.GetOwnerReferences()
	p.ManagedFields = content.GetManagedFields()
	c.Changed(p)
	return nil
}

// specFields returns the fields whose change raises an object's generation.
func specFields(object Object) (map[string]any, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	fields = maps.Clone(fields) // An unstructured object returns its own map.
	delete(fields, "metadata")
	delete(fields, "status")
	return fields, err
}

// Scale sets workloads' replicas.
func (c *Cluster) Scale(s *scenario.Scale) error {
	return c.Patch(&scenario.Patch{Target: s.Target, Merge: fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, *s.Replicas)})
}

// Patch edits objects.
func (c *Cluster) Patch(p *scenario.Patch) error {
	objects, err := c.Find(p.Target)
	for _, object := range objects {
		if err := c.patch(object, p); err != nil {
			return fmt.Errorf("%s %s: %w", kindOf(object), object.GetName(), err)
		}
	}
	return err
}

func (c *Cluster) patch(object Object, p *scenario.Patch) error {
	text, err := json.Marshal(object)
	if err != nil {
		return err
	}
	if text, err = patched(text, p); err != nil {
		return err
	}
	content, err := c.decode(kindOf(object), text)
	if err != nil {
		return err
	}
	if nameOf(content) != nameOf(object) || kindOf(content) != kindOf(object) {
		return errors.New("its name and kind cannot change")
	}
	if p.Status {
		return c.replaceStatus(object, content)
	}
	return c.replace(object, content)
}

// replaceStatus takes only the status. The model derives that of pods and workloads itself.
func (c *Cluster) replaceStatus(old, content Object) error {
	if kind := kindOf(old); kind != "Node" && kind != karpv1.KindNodeClaim {
		return errors.New("the simulator patches only the status of a Node or a NodeClaim")
	}
	reflect.ValueOf(old).Elem().FieldByName("Status").Set(reflect.ValueOf(content).Elem().FieldByName("Status"))
	c.Changed(old)
	return nil
}

func patched(text []byte, p *scenario.Patch) ([]byte, error) {
	if p.JSON == nil {
		return jsonpatch.MergePatch(text, p.Merge)
	}
	operations, err := jsonpatch.DecodePatch(p.JSON)
	if err != nil {
		return nil, err
	}
	return operations.Apply(text)
}

// Find returns a target's objects by name. There is at least one.
func (c *Cluster) Find(t scenario.Target) ([]Object, error) {
	kind := c.resolveKind(t.Kind)
	namespace := cmp.Or(t.Namespace, metav1.NamespaceDefault)
	if t.Name != "" {
		if object := cmp.Or(Get[Object](c, kind, namespace, t.Name), Get[Object](c, kind, "", t.Name)); object != nil {
			return []Object{object}, nil
		}
		return nil, fmt.Errorf("%s %q not found", t.Kind, t.Name)
	}
	selector, err := labels.Parse(t.Selector)
	if err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(List[Object](c, kind), func(o Object) bool {
		return cmp.Or(o.GetNamespace(), namespace) != namespace || !selector.Matches(labels.Set(o.GetLabels()))
	})
	if len(found) < max(1, t.Count) {
		return nil, fmt.Errorf("found %d such objects", len(found))
	}
	return found[:cmp.Or(t.Count, len(found))], nil
}

// resolveKind takes a kind or a resource, with or without its group.
func (c *Cluster) resolveKind(name string) string {
	name, _, _ = strings.Cut(strings.ToLower(name), ".")
	for kind := range c.objects {
		if plural, singular := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind}); name == plural.Resource || name == singular.Resource {
			return kind
		}
	}
	return ""
}
