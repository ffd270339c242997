package kubelet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
)

const (
	header  = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n"
	cluster = header + "  cluster: {name: demo, apiServerEndpoint: 'https://api', certificateAuthority: Q0E=, cidr: 10.100.0.0/16}\n"

	bootstrap    = "#!/bin/bash\n/etc/eks/bootstrap.sh 'demo' --apiserver-endpoint 'https://api' --b64-cluster-ca Q0E= \\\n"
	bottlerocket = "[settings.kubernetes]\ncluster-name = 'demo'\napi-server = 'https://api'\ncluster-certificate = 'Q0E='\n"
)

func multipart(configs ...string) string {
	text := "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"//\"\n\n"
	for _, config := range configs {
		text += "--//\nContent-Type: application/node.eks.aws\n\n" + config + "\n"
	}
	return text + "--//--\n"
}

func boot(family, instanceType, userData string, own ...string) (kubelet.Node, error) {
	kind, _ := catalog.Builtin().Type(instanceType)
	return kubelet.Boot(ec2.Instance{
		ID: "i-1", Name: "ip-10-0-0-4.ec2.internal", Zone: "us-east-1a", Type: kind,
		Image: ec2.Image{Family: family}, Template: ec2.LaunchData{UserData: userData},
	}, kubelet.Cluster{Name: "demo", Endpoint: "https://api", OwnUserData: own})
}

// describe gives what is left of CPU and pods, and what is kept back of memory.
func describe(n kubelet.Node) string {
	kept := (n.Capacity.Memory().Value() - n.Allocatable.Memory().Value()) >> 20
	text := fmt.Sprintf("%s cpu, %s pods, %dMi kept", n.Allocatable.Cpu(), n.Allocatable.Pods(), kept)
	if team := n.Labels["team"]; team != "" {
		text += ", team " + team
	}
	for _, taint := range n.Taints {
		text += ", " + taint.ToString()
	}
	return text
}

func TestNodeFollowsFromUserData(t *testing.T) {
	for name, c := range map[string]struct{ family, userData, want string }{
		"defaults": {ec2.AL2023, cluster, "1930m cpu, 29 pods, 674Mi kept"},
		"nodeadm reserves for its own pod count": {
			ec2.AL2023, multipart(cluster + "  kubelet: {config: {maxPods: 110}}"), "1930m cpu, 110 pods, 674Mi kept",
		},
		"an expression changes both": {
			ec2.AL2023, cluster + "  kubelet: {maxPodsExpression: '(default_enis - 1) * (ips_per_eni - 1) + 2'}", "1930m cpu, 20 pods, 575Mi kept",
		},
		"an expression that overflows is ignored": {
			ec2.AL2023, cluster + "  kubelet: {maxPodsExpression: '999999999999', config: {maxPods: 9}}", "1930m cpu, 9 pods, 674Mi kept",
		},
		"maps merge, later parts win and flags add up": {
			ec2.AL2023, multipart(
				header+"  kubelet: {config: {maxPods: 5, systemReserved: {memory: 500Mi}, kubeReserved: {cpu: 500m}}, flags: [--node-labels=team=a]}",
				cluster+"  kubelet: {config: {maxPods: 12, kubeReserved: {memory: 1Gi}, registerWithTaints: [{key: k, effect: NoExecute}]}, flags: [--node-labels=x=y]}"),
			"1500m cpu, 12 pods, 1624Mi kept, team a, k:NoExecute",
		},
		"reserved CPUs replace both reservations of CPU": {
			ec2.AL2023, cluster + "  kubelet: {config: {reservedSystemCPUs: '0,0-0', kubeReservedCgroup: '', systemReservedCgroup: '', systemReserved: {cpu: 500m}}}",
			"1 cpu, 29 pods, 674Mi kept",
		},
		"nodeadm's thresholds stay beside those of a drop-in": {
			ec2.AL2023, cluster + "  kubelet: {config: {mergeDefaultEvictionSettings: false, evictionHard: {pid.available: 5%}}}", "1930m cpu, 29 pods, 674Mi kept",
		},
		"bootstrap script": {
			ec2.AL2, bootstrap + `--use-max-pods false --kubelet-extra-args '--node-labels="team=b" --register-with-taints="k=v:NoSchedule" --pods-per-core=4'`,
			"1930m cpu, 8 pods, 674Mi kept, team b, k=v:NoSchedule",
		},
		"Bottlerocket reserves for the pod limit": {
			ec2.Bottlerocket, bottlerocket + "max-pods = 110\n[settings.kubernetes.node-taints]\nk = ['v:NoSchedule']\n",
			"1930m cpu, 110 pods, 1565Mi kept, k=v:NoSchedule",
		},
		"PowerShell": {
			ec2.Windows, "<powershell>\n$f = 'Start-EKSBootstrap.ps1'\n& $f -EKSClusterName 'demo' -APIServerEndpoint 'https://api' -KubeletExtraArgs '--node-labels=\"team=c\"'\n</powershell>",
			"2 cpu, 110 pods, 500Mi kept, team c",
		},
	} {
		node, err := boot(c.family, "m5.large", c.userData)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := describe(node); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// Users report about 558Mi on this type.
func TestSmallestNodeLosesNearlyHalfItsMemory(t *testing.T) {
	node, err := boot(ec2.AL2023, "t4g.micro", cluster)
	if mib := node.Allocatable.Memory().Value() >> 20; err != nil || mib < 548 || mib > 568 || node.MaxPods != 4 {
		t.Errorf("got %dMi and %d pods (%v), want about 558Mi and 4", mib, node.MaxPods, err)
	}
}

var badUserData = []struct{ family, userData, want string }{
	{ec2.AL2023, "", "not a NodeConfig"},
	{ec2.AL2023, multipart(), "no NodeConfig"},
	{ec2.AL2023, strings.Replace(cluster, "demo", "other", 1), `names cluster "other"`},
	{ec2.AL2023, strings.Replace(cluster, "Q0E=", "'-----BEGIN'", 1), "not base64"},
	{ec2.AL2023, cluster + "  kubelet: {flags: [--node-labels=node-role.kubernetes.io/worker=]}", "may not give itself"},
	{ec2.AL2023, cluster + "  kubelet: {config: {systemReserved: {memory: 9Gi}}}", "more memory is reserved"},
	{ec2.AL2, strings.Replace(bootstrap, "endpoint '", "endpoint='", 1), "names endpoint"},
	{ec2.AL2, bootstrap + "--kubelet-extra-args '--register-with-taints=k:Never'", "not valid"},
	{ec2.Bottlerocket, cluster, "Bottlerocket user data"},
	{ec2.Bottlerocket, bottlerocket + "max-pods = -1", "maxPods is -1"},
	{ec2.Bottlerocket, bottlerocket + "max-pods = 999999999999", "maxPods is 999999999999"},
	{ec2.AL2, bootstrap + "--kubelet-extra-args '--pods-per-core=-2'", "podsPerCore is -2"},
	{ec2.AL2, bootstrap + "--kubelet-extra-args '--pods-per-core=4611686018427387904'", "podsPerCore is"},
	{ec2.AL2023, cluster + "  kubelet: {config: {evictionHard: {memory.available: -2Gi}}}", "above zero"},
	{ec2.AL2023, cluster + "  kubelet: {config: {evictionHard: {memory.available: '0'}}}", "above zero"},
	{ec2.AL2023, cluster + "  kubelet: {config: {evictionHard: {nodefs.available: -50%}}}", "from 0% to 100%"},
	{ec2.AL2023, cluster + "  kubelet: {config: {evictionHard: {memory.available: NaN%}}}", "from 0% to 100%"},
	{ec2.AL2023, cluster + "  kubelet: {config: {evictionHard: {pid.available: 101%}}}", "pid.available"},
	{ec2.AL2023, cluster + "  kubelet: {config: {evictionHard: {memory.available: '1e999999999'}}}", "above zero"},
	{ec2.Bottlerocket, bottlerocket + "kube-reserved = {cpu = '1e-999999999'}", "not an amount of cpu"},
}

func TestBadUserDataNeverJoins(t *testing.T) {
	for _, c := range badUserData {
		if _, err := boot(c.family, "m5.large", c.userData); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %q: got %v, want an error with %q", c.family, c.userData, err, c.want)
		}
	}
}

func TestOnlyAUserMayNameAnotherCluster(t *testing.T) {
	named := func(name string) string { return strings.Replace(cluster, "demo", name, 1) }
	for _, c := range []struct {
		userData, own string
		joins         bool
	}{
		{named("shop"), named("shop"), true},
		{named("wrong"), named("shop"), false},
		{multipart(named("shop"), named("wrong")), named("shop"), false},
		{named("wrong"), "#!/bin/bash\necho wrong", false},
		{strings.Replace(cluster, "//api", "//wrong", 1), cluster, false},
	} {
		if _, err := boot(ec2.AL2023, "m5.large", c.userData, c.own); (err == nil) != c.joins {
			t.Errorf("%q, where the user wrote %q: got %v", c.userData, c.own, err)
		}
	}
}

func TestFurtherSettingsCanKeepANodeFromJoining(t *testing.T) {
	for config, want := range map[string]string{
		"registerNode: false":     "registerNode is off",
		"reservedSystemCPUs: '0'": "only if kubeReservedCgroup and systemReservedCgroup are empty",
		"reservedSystemCPUs: 1-2, kubeReservedCgroup: '', systemReservedCgroup: ''": "has the CPUs 0-1",
	} {
		if _, err := boot(ec2.AL2023, "m5.large", cluster+"  kubelet: {config: {"+config+"}}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", config, err, want)
		}
	}
}
