package live

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	karpv1alpha1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1alpha1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
)

const pageSize = 500

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientscheme.AddToScheme, karpv1.AddToScheme, karpv1alpha1.AddToScheme, awsv1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}

// A resource is one list to read. A cluster may lack any that is custom.
type resource struct {
	name string
	list client.ObjectList
	// loss says what is missed if it may not be listed. It is empty if a plan
	// would be wrong without it.
	loss string
}

// resources lists pods before their nodes and nodes before their NodeClaims, so
// that what an object refers to is there although time passes between lists.
func resources() []resource {
	const daemons = "a DaemonSet that has no pod yet may be sized wrongly"
	const claims = "pods with resource claims may be planned wrongly"
	eniConfigs := &unstructured.UnstructuredList{}
	eniConfigs.SetGroupVersionKind(snapshot.ENIConfigKind)
	return []resource{
		{"pods", &corev1.PodList{}, ""},
		{"nodes", &corev1.NodeList{}, ""},
		{"nodeclaims", &karpv1.NodeClaimList{}, ""},
		{"nodepools", &karpv1.NodePoolList{}, ""},
		{"ec2nodeclasses", &awsv1.EC2NodeClassList{}, ""},
		{"namespaces", &corev1.NamespaceList{}, ""},
		{"daemonsets", &appsv1.DaemonSetList{}, ""},
		{"poddisruptionbudgets", &policyv1.PodDisruptionBudgetList{}, ""},
		{"persistentvolumeclaims", &corev1.PersistentVolumeClaimList{}, ""},
		{"persistentvolumes", &corev1.PersistentVolumeList{}, ""},
		{"storageclasses", &storagev1.StorageClassList{}, ""},
		{"nodeoverlays", &karpv1alpha1.NodeOverlayList{}, "no NodeOverlay is applied"},
		{"csinodes", &storagev1.CSINodeList{}, "nodes' limits on volumes are forecast"},
		{"limitranges", &corev1.LimitRangeList{}, daemons},
		{"runtimeclasses", &nodev1.RuntimeClassList{}, daemons},
		{"priorityclasses", &schedulingv1.PriorityClassList{}, "a DaemonSet that has no pod yet has no priority"},
		{"deployments", &appsv1.DeploymentList{}, "no pod is planned to surge"},
		{"jobs", &batchv1.JobList{}, "any eviction of a Job's pod is taken to risk failing the Job"},
		{"services", &corev1.ServiceList{}, "a pod may be planned to surge although its Service selects on pod-template-hash, and default spread constraints ignore Services"},
		{"resourcequotas", &corev1.ResourceQuotaList{}, "a pod may be planned to surge although a quota has no room for its successor"},
		{"horizontalpodautoscalers", &autoscalingv2.HorizontalPodAutoscalerList{}, "no workload's maximum of pods is known, nor which requests an HPA scales on"},
		{"resourceclaims", &resourcev1.ResourceClaimList{}, claims},
		{"resourceclaimtemplates", &resourcev1.ResourceClaimTemplateList{}, claims},
		{"resourceslices", &resourcev1.ResourceSliceList{}, claims},
		{"deviceclasses", &resourcev1.DeviceClassList{}, claims},
		{"eniconfigs", eniConfigs, "the subnets of custom networking are unknown"},
	}
}

func (c *Cluster) readObjects(ctx context.Context, captured *capture.Capture) error {
	captured.OwnersRead = true
	for _, r := range resources() {
		switch err := c.list(ctx, r.list, captured); {
		case err == nil, meta.IsNoMatchError(err):
		case apierrors.IsForbidden(err) && r.loss != "":
			captured.Note("%s may not be listed, so %s", r.name, r.loss)
		default:
			return fmt.Errorf("listing %s: %w", r.name, err)
		}
	}
	for _, name := range captured.CNIConfigMaps() {
		settings := &corev1.ConfigMap{}
		switch err := c.reader.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: name}, settings); {
		case err == nil:
			captured.Add(settings)
		case apierrors.IsForbidden(err):
			captured.Note("ConfigMap %s may not be read, so any CNI settings in it are unknown", name)
		case !apierrors.IsNotFound(err):
			return fmt.Errorf("reading ConfigMap %s: %w", name, err)
		}
	}
	return c.readCapacityQuotas(ctx, captured)
}

// list reads page by page, and keeps only what a plan needs of each object.
func (c *Cluster) list(ctx context.Context, empty client.ObjectList, captured *capture.Capture) error {
	for next := ""; ; {
		page := empty.DeepCopyObject().(client.ObjectList)
		if err := c.reader.List(ctx, page, client.Limit(pageSize), client.Continue(next)); err != nil {
			return err
		}
		c.defaults.SetOrigins(ctx, page)
		err := meta.EachListItem(page, func(item runtime.Object) error {
			return keep(item.(manifest.Object), captured)
		})
		if next = page.GetContinue(); err != nil || next == "" {
			return err
		}
	}
}

// keep trims an item of a page, and adds it to the capture if it is needed.
func keep(item manifest.Object, captured *capture.Capture) (err error) {
	if !captured.Needs(item) {
		return nil
	}
	switch o := item.(type) {
	case *autoscalingv2.HorizontalPodAutoscaler:
		capture.TrimAutoscaler(o)
	case *appsv1.Deployment, *batchv1.Job, *corev1.Service:
		_, err = snapshot.TrimOther(item)
		// The item itself would keep its whole page in memory, with the items that are dropped.
		item = item.DeepCopyObject().(manifest.Object)
	default:
		_, err = snapshot.TrimPod(item)
	}
	captured.Add(item)
	return err
}
