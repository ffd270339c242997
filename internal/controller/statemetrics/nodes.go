package statemetrics

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/metrics"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

var (
	nodeKeys = karpv1.WellKnownLabels()

	nodeAllocatable    = describeNode("allocatable", "What a node offers to pods.")
	nodeOverhead       = describeNode("system_overhead", "A node's capacity less its allocatable.")
	nodePodRequests    = describeNode("total_pod_requests", "Requests of all of a node's pods.")
	nodePodLimits      = describeNode("total_pod_limits", "Limits of all of a node's pods.")
	nodeDaemonRequests = describeNode("total_daemon_requests", "Requests of a node's DaemonSet pods.")
	nodeDaemonLimits   = describeNode("total_daemon_limits", "Limits of a node's DaemonSet pods.")

	podState = describe("karpenter_pods_state", "Always 1; the labels describe a pod.",
		"name", "namespace", "owner", "node", "scheduled", "phase", "ready", "managed", "nodepool", "zone", "arch", "capacity_type", "instance_type")
)

func describeNode(name, help string) *prometheus.Desc {
	labels := []string{"node_name", "phase", "managed"}
	for _, key := range nodeKeys {
		labels = append(labels, underscored(path.Base(key)))
	}
	return describe("karpenter_nodes_"+name, help, append(labels, "resource_type")...)
}

// A load sums the pods of a node.
type load struct {
	node                                           *corev1.Node
	requests, limits, daemonRequests, daemonLimits model.Resources
}

func (c *Collector) collectNodesAndPods(ctx context.Context, to sink) {
	var nodes corev1.NodeList
	var pods corev1.PodList
	if c.Cluster.Cached.List(ctx, &nodes, client.UnsafeDisableDeepCopy) != nil || c.Cluster.Cached.List(ctx, &pods, client.UnsafeDisableDeepCopy) != nil {
		return
	}
	loads := make(map[string]*load, len(nodes.Items))
	for i := range nodes.Items {
		loads[nodes.Items[i].Name] = &load{&nodes.Items[i], model.Resources{}, model.Resources{}, model.Resources{}, model.Resources{}}
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		var nodeLabels map[string]string
		if l := loads[pod.Spec.NodeName]; l != nil {
			l.add(pod)
			nodeLabels = l.node.Labels
		}
		to.gauge(podState, 1, podLabels(pod, nodeLabels)...)
	}
	for _, l := range loads {
		l.collect(to)
	}
}

func (l *load) add(pod *corev1.Pod) {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return
	}
	requests := model.ResourcesOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
	limits := model.ResourcesOf(resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{}))
	requests[corev1.ResourcePods], limits[corev1.ResourcePods] = 1, 1
	l.requests.Add(requests, 1)
	l.limits.Add(limits, 1)
	if _, owner := snapshot.Workload(pod); owner == model.OwnerDaemonSet {
		l.daemonRequests.Add(requests, 1)
		l.daemonLimits.Add(limits, 1)
	}
}

func (l *load) collect(to sink) {
	node := l.node
	labels := []string{node.Name, string(node.Status.Phase), isManaged(node.Labels)}
	for _, key := range nodeKeys {
		labels = append(labels, node.Labels[key])
	}
	allocatable, overhead := model.ResourcesOf(node.Status.Allocatable), model.ResourcesOf(node.Status.Capacity)
	overhead.Add(allocatable, -1)
	for desc, amounts := range map[*prometheus.Desc]model.Resources{
		nodeAllocatable: allocatable, nodeOverhead: overhead, nodePodRequests: l.requests, nodePodLimits: l.limits,
		nodeDaemonRequests: l.daemonRequests, nodeDaemonLimits: l.daemonLimits,
	} {
		for name, amount := range amounts.List() {
			to.gauge(desc, amount.AsApproximateFloat64(), append(labels, metrics.ResourceType(name))...)
		}
	}
}

func isManaged(nodeLabels map[string]string) string {
	return strconv.FormatBool(nodeLabels[karpv1.LabelNodePool] != "")
}

func podLabels(pod *corev1.Pod, node map[string]string) []string {
	var owner string
	if len(pod.OwnerReferences) > 0 {
		o := pod.OwnerReferences[0]
		owner = fmt.Sprintf("/apis/%s/namespaces/%s/%ss/%s", o.APIVersion, pod.Namespace, strings.ToLower(o.Kind), o.Name)
	}
	return []string{
		pod.Name, pod.Namespace, owner, pod.Spec.NodeName, strconv.FormatBool(pod.Spec.NodeName != ""), string(pod.Status.Phase),
		strconv.FormatBool(readyCondition(pod) != nil), isManaged(node), node[karpv1.LabelNodePool], node[corev1.LabelTopologyZone],
		node[corev1.LabelArchStable], node[karpv1.LabelCapacityType], node[corev1.LabelInstanceTypeStable],
	}
}
