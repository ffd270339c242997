package kubelet_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
)

// FuzzUserData checks that any user data either is refused or gives a Node that
// an API server would accept and that is true to its instance. Every image
// family reads every input.
func FuzzUserData(f *testing.F) {
	const flags = `--node-labels="team=b,tier=1" --register-with-taints=k=v:NoSchedule --max-pods=9 --pods-per-core 4 ` +
		`--kube-reserved=cpu=80m,memory=1Gi --system-reserved=ephemeral-storage=1e9 --eviction-hard="memory.available<5%,nodefs.available<1Gi"`
	for _, seed := range []string{
		"", cluster, bootstrap, bottlerocket,
		cluster + "  kubelet: {maxPodsExpression: '(default_enis - 1) * (ips_per_eni - 1) / 2 + max_pods'}",
		multipart(cluster, header+"  kubelet: {flags: ['"+flags+"']}"),
		multipart(header+"  kubelet: {config: {maxPods: 5, podsPerCore: 2, evictionHard: {memory.available: 5%}, kubeReserved: {cpu: 500m}}}",
			cluster+"  featureGates: {InstanceIdNodeName: true}\n  kubelet: {config: {registerWithTaints: [{key: k, effect: NoExecute}]}}"),
		bootstrap + "--use-max-pods false --local-disks raid0 --kubelet-extra-args '" + flags + "'",
		"Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/x-shellscript\n\n" + bootstrap + "\n--b--\n",
		bottlerocket + "max-pods = 110\nnode-labels = {team = 'a'}\nnode-taints = {k = ['v:NoSchedule', ':NoExecute']}\n" +
			"kube-reserved = {memory = '1Gi'}\neviction-hard = {'memory.available' = '5%'}\n",
		"<powershell>\n& Start-EKSBootstrap.ps1 -EKSClusterName demo -APIServerEndpoint 'https://api' -KubeletExtraArgs '" + flags + "'\n</powershell>",
	} {
		f.Add(seed)
	}
	for _, c := range badUserData {
		f.Add(c.userData)
	}
	f.Fuzz(func(t *testing.T, userData string) {
		for _, family := range []string{ec2.AL2023, ec2.AL2, ec2.Bottlerocket, ec2.Windows} {
			node, err := boot(family, "m5.large", userData)
			again, errAgain := boot(family, "m5.large", userData)
			if fmt.Sprint(err) != fmt.Sprint(errAgain) || !equality.Semantic.DeepEqual(node, again) {
				t.Fatalf("%s: two boots differ: %+v (%v) and %+v (%v)", family, node, err, again, errAgain)
			}
			if err == nil {
				checkNode(t, node)
			}
		}
	})
}

func checkNode(t *testing.T, node kubelet.Node) {
	t.Helper()
	if node.MaxPods <= 0 || node.MaxPods > math.MaxInt32 || node.Allocatable.Pods().Value() != int64(node.MaxPods) {
		t.Errorf("the pod limit is %d, and %s are allocatable", node.MaxPods, node.Allocatable.Pods())
	}
	for name, capacity := range node.Capacity {
		if allocatable, ok := node.Allocatable[name]; !ok || allocatable.Sign() < 0 || allocatable.Cmp(capacity) > 0 {
			t.Errorf("%s of %s %s are allocatable", &allocatable, &capacity, name)
		}
	}
	if problems := metavalidation.ValidateLabels(node.Labels, nil); len(problems) > 0 {
		t.Errorf("labels: %v", problems)
	}
	if node.Labels[corev1.LabelInstanceTypeStable] != "m5.large" || node.Labels[corev1.LabelTopologyZone] != "us-east-1a" || node.Capacity.Cpu().Value() != 2 {
		t.Errorf("an m5.large in us-east-1a has the labels %v and %s CPUs", node.Labels, node.Capacity.Cpu())
	}
	seen := map[string]bool{}
	for _, taint := range node.Taints {
		// A taint's key and value follow the rules of a label's.
		problems := metavalidation.ValidateLabels(map[string]string{taint.Key: taint.Value}, nil)
		id := taint.Key + ":" + string(taint.Effect)
		if len(problems) > 0 || seen[id] || !slices.Contains([]corev1.TaintEffect{"NoSchedule", "PreferNoSchedule", "NoExecute"}, taint.Effect) {
			t.Errorf("taint %q of %v is not valid: %v", taint.ToString(), node.Taints, problems)
		}
		seen[id] = true
	}
}
