package plantest

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A WorkloadBuilder makes pods that share one [model.PodSpec]. Set it up before calling
// Pods.
type WorkloadBuilder struct {
	name string
	spec *model.PodSpec
	made int
}

// Workload starts a Deployment in the default namespace, labelled app=name,
// whose pods ask for nothing. Names must differ within a snapshot.
func Workload(name string) *WorkloadBuilder {
	return &WorkloadBuilder{name: name, spec: &model.PodSpec{
		Key: name, Workload: "default/" + name, Owner: model.OwnerDeployment, Namespace: "default",
		Labels:   map[string]string{"app": name},
		Requests: model.Resources{corev1.ResourcePods: 1},
	}}
}

// Pods returns n more pending pods.
func (b *WorkloadBuilder) Pods(n int) []*model.Pod {
	pods := make([]*model.Pod, n)
	for i := range pods {
		name := fmt.Sprintf("%s-%05d", b.name, b.made)
		pods[i] = &model.Pod{Namespace: b.spec.Namespace, Name: name, UID: name, Spec: b.spec, Created: Now.Add(-2 * time.Hour), Unschedulable: true}
		b.made++
	}
	return pods
}

// Daemon returns the workload as a DaemonSet that tolerates everything.
func (b *WorkloadBuilder) Daemon() *model.Daemon {
	b.spec.Owner = model.OwnerDaemonSet
	b.spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	return &model.Daemon{Spec: b.spec}
}

// With applies any other change.
func (b *WorkloadBuilder) With(change func(*model.PodSpec)) *WorkloadBuilder {
	change(b.spec)
	return b
}

// Request asks for an amount of a resource.
func (b *WorkloadBuilder) Request(name corev1.ResourceName, amount string) *WorkloadBuilder {
	b.spec.Requests[name] = amountOf(name, amount)
	return b
}

// CPU asks for CPU.
func (b *WorkloadBuilder) CPU(amount string) *WorkloadBuilder {
	return b.Request(corev1.ResourceCPU, amount)
}

// Memory asks for memory.
func (b *WorkloadBuilder) Memory(amount string) *WorkloadBuilder {
	return b.Request(corev1.ResourceMemory, amount)
}

// Select requires a node label to have one of the values.
func (b *WorkloadBuilder) Select(key string, values ...string) *WorkloadBuilder {
	b.spec.NodeRules = append(b.spec.NodeRules, model.NodeRule{Terms: []model.NodeTerm{{In(key, values...)}}})
	return b
}

// Prefer adds a preferred node affinity for a label to have one of the values.
func (b *WorkloadBuilder) Prefer(weight int32, key string, values ...string) *WorkloadBuilder {
	b.spec.PreferredNodes = append(b.spec.PreferredNodes, model.PreferredTerm{Weight: weight, Term: model.NodeTerm{In(key, values...)}})
	return b
}

// Tolerate tolerates the taints with a key.
func (b *WorkloadBuilder) Tolerate(key string) *WorkloadBuilder {
	b.spec.Tolerations = append(b.spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	return b
}

// HostPort opens a TCP port on all the node's addresses.
func (b *WorkloadBuilder) HostPort(port int32) *WorkloadBuilder {
	b.spec.HostPorts = append(b.spec.HostPorts, model.HostPort{Protocol: corev1.ProtocolTCP, Port: port})
	return b
}

// SpreadOver spreads the workload's pods, as a hard rule with default policies.
func (b *WorkloadBuilder) SpreadOver(key string, maxSkew int) *WorkloadBuilder {
	b.spec.Spread = append(b.spec.Spread, model.Spread{Selector: App(b.name), TopologyKey: key, MaxSkew: maxSkew, MinDomains: 1, HonorAffinity: true})
	return b
}

// Avoid keeps the pods out of the domains that hold pods of an app.
func (b *WorkloadBuilder) Avoid(app, key string) *WorkloadBuilder {
	b.spec.AntiAffinity = append(b.spec.AntiAffinity, model.PodTerm{Selector: App(app), TopologyKey: key})
	return b
}

// OnePer allows one of the workload's pods in each domain.
func (b *WorkloadBuilder) OnePer(key string) *WorkloadBuilder { return b.Avoid(b.name, key) }

// Beside adds a required pod affinity to the domains that hold pods of an app.
func (b *WorkloadBuilder) Beside(app, key string) *WorkloadBuilder {
	b.spec.Affinity = append(b.spec.Affinity, model.PodTerm{Selector: App(app), TopologyKey: key})
	return b
}

// App selects the pods of a workload in the default namespace.
func App(name string) model.PodSelector {
	return model.PodSelector{Namespaces: []string{"default"}, Labels: labels.SelectorFromSet(labels.Set{"app": name})}
}

// Daemons returns three typical daemons: 250m, 256Mi and 3 pod slots in all.
func Daemons() []*model.Daemon {
	onHost := func(s *model.PodSpec) { s.HostNetwork = true }
	return []*model.Daemon{
		Workload("aws-node").CPU("50m").With(onHost).Daemon(),
		Workload("kube-proxy").CPU("100m").With(onHost).Daemon(),
		Workload("log-agent").CPU("100m").Memory("256Mi").Daemon(),
	}
}
