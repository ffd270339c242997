package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

var namespaces = []string{"red", "blue"}

type dice struct{ *rand.Rand }

func pick[T any](d dice, values ...T) T { return values[d.IntN(len(values))] }

// randomPods returns the pods of a few workloads whose rules refer to each other.
func randomPods(seed uint64, prefix string) []*corev1.Pod {
	d := dice{rand.New(rand.NewPCG(seed, 0))} //nolint:gosec // The test must repeat.
	var pods []*corev1.Pod
	for i := range 2 + d.IntN(4) {
		template := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: pick(d, namespaces[0], namespaces[0], namespaces[1]),
			Labels:    map[string]string{"app": d.app(), "revision": pick(d, "1", "2")},
		}}
		d.size(&template.Spec)
		for range 1 + d.IntN(2) {
			d.constrain(template)
		}
		for replica := range 1 + d.IntN(4) {
			pod := template.DeepCopy()
			pod.Name = fmt.Sprintf("%s%d-%d", prefix, i, replica)
			pods = append(pods, pod)
		}
	}
	return pods
}

func (d dice) app() string { return pick(d, "a", "b", "c") }

func (d dice) zone() string { return pick(d, plantest.ZoneA, plantest.ZoneB, plantest.ZoneC) }

func (d dice) key() string {
	return pick(d, plantest.Zone, plantest.Zone, plantest.Hostname, plantest.Hostname, model.LabelCapacityType)
}

func (d dice) container(name string) corev1.Container {
	return corev1.Container{Name: name, Image: "example.com/app", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse(pick(d, "0", "100m", "480m", "960m", "1300m")),
		corev1.ResourceMemory:           resource.MustParse(pick(d, "0", "300Mi", "1500Mi", "3G")),
		corev1.ResourceEphemeralStorage: resource.MustParse(pick(d, "0", "0", "0", "5Gi")),
	}}}
}

func (d dice) size(spec *corev1.PodSpec) {
	spec.Containers = []corev1.Container{d.container("app")}
	spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{}, PodAntiAffinity: &corev1.PodAntiAffinity{}}
	for i := range pick(d, 0, 0, 1, 2) {
		c := d.container(fmt.Sprint("init", i))
		c.RestartPolicy = pick(d, nil, new(corev1.ContainerRestartPolicyAlways))
		spec.InitContainers = append(spec.InitContainers, c)
	}
	switch d.IntN(12) {
	case 0:
		spec.Resources = &corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("3900m")}}
	case 1:
		spec.Containers[0].Resources.Limits = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("1")}
	}
}

func (d dice) selector(own string) *metav1.LabelSelector {
	if d.IntN(4) > 0 {
		return &metav1.LabelSelector{MatchLabels: map[string]string{"app": own}}
	}
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: []string{d.app(), d.app()}}}}
}

func (d dice) podTerm(own string) corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{LabelSelector: d.selector(own), TopologyKey: d.key()}
	switch d.IntN(8) {
	case 0:
		term.Namespaces = namespaces
	case 1:
		term.NamespaceSelector = &metav1.LabelSelector{}
	case 2:
		term.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"team": pick(d, namespaces...)}}
	case 3:
		term.MatchLabelKeys = []string{"revision"}
	}
	return term
}

func (d dice) nodeTerm() corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{pick(d,
		corev1.NodeSelectorRequirement{Key: plantest.Zone, Operator: pick(d, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn), Values: []string{d.zone()}},
		corev1.NodeSelectorRequirement{Key: "karpenter.k8s.aws/instance-cpu", Operator: pick(d, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt), Values: []string{"5"}},
		corev1.NodeSelectorRequirement{Key: "karpenter.k8s.aws/instance-gpu-name", Operator: pick(d, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist)},
	)}}
}

func (d dice) spread(own string) corev1.TopologySpreadConstraint {
	policy := func() *corev1.NodeInclusionPolicy {
		return pick(d, nil, new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore))
	}
	return corev1.TopologySpreadConstraint{
		TopologyKey: d.key(), MaxSkew: pick[int32](d, 1, 1, 2), WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: d.selector(own),
		MinDomains: pick(d, nil, nil, nil, new(int32(3))), MatchLabelKeys: pick(d, nil, nil, []string{"revision"}),
		NodeAffinityPolicy: policy(), NodeTaintsPolicy: policy(),
	}
}

func (d dice) constrain(pod *corev1.Pod) {
	spec, own := &pod.Spec, pod.Labels["app"]
	near, apart := spec.Affinity.PodAffinity, spec.Affinity.PodAntiAffinity
	switch d.IntN(12) {
	case 0, 1:
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{d.nodeTerm(), d.nodeTerm()}[:1+d.IntN(2)],
		}}
	case 2:
		spec.Tolerations = []corev1.Toleration{{Key: "reserved", Operator: corev1.TolerationOpExists}}
	case 3:
		spec.Containers[0].Ports = []corev1.ContainerPort{{
			ContainerPort: 80, HostPort: 80, Protocol: pick(d, corev1.ProtocolTCP, corev1.ProtocolUDP), HostIP: pick(d, "", "0.0.0.0", "127.0.0.1", "127.0.0.2"),
		}}
	case 4, 5:
		apart.RequiredDuringSchedulingIgnoredDuringExecution = append(apart.RequiredDuringSchedulingIgnoredDuringExecution, d.podTerm(own))
	case 6, 7:
		near.RequiredDuringSchedulingIgnoredDuringExecution = append(near.RequiredDuringSchedulingIgnoredDuringExecution, d.podTerm(own))
	case 8:
		apart.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.WeightedPodAffinityTerm{{Weight: 50, PodAffinityTerm: d.podTerm(own)}}
	default:
		c := d.spread(own)
		if !slices.ContainsFunc(spec.TopologySpreadConstraints, func(other corev1.TopologySpreadConstraint) bool { return other.TopologyKey == c.TopologyKey }) {
			spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, c)
		}
	}
}
