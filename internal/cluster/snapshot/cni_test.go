package snapshot_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

func TestNetworkPluginIsRecognised(t *testing.T) {
	daemon := func(name, spec string) string {
		return `{kind: DaemonSet, metadata: {namespace: kube-system, name: ` + name + `}, spec: {template: {spec: {` + spec + `}}}}`
	}
	awsNode := func(container string) string {
		return daemon("aws-node", `containers: [{name: aws-eks-nodeagent}, {name: aws-node, `+container+`}]`)
	}
	configMap := func(name, data string) string {
		return `{kind: ConfigMap, metadata: {namespace: kube-system, name: ` + name + `}, data: {` + data + `}}`
	}
	defaults := &model.CNI{Kind: model.CNIVPC, WarmENIs: 1, Discovery: true}
	for name, c := range map[string]struct {
		objects []string
		os      string
		want    *model.CNI
	}{
		"nothing":            {},
		"defaults":           {objects: []string{awsNode(`image: "example.com:5000/cni:v1.20.0-eksbuild.1"`)}, want: defaults},
		"before discovery":   {objects: []string{awsNode(`image: "cni:v1.17.1@sha256:00"`)}, want: &model.CNI{Kind: model.CNIVPC, WarmENIs: 1}},
		"unreadable value":   {objects: []string{awsNode(`env: [{name: WARM_ENI_TARGET, value: "-2"}]`)}, want: defaults},
		"policy-only Calico": {objects: []string{awsNode(""), daemon("calico-node", "")}, want: defaults},
		"Calico overlay":     {objects: []string{daemon("calico-node", "")}, want: &model.CNI{Kind: model.CNIOverlay}},
		"IPv6":               {objects: []string{awsNode(`env: [{name: ENABLE_IPv6, value: "true"}]`)}, want: &model.CNI{Kind: model.CNIOverlay}},
		"Cilium overlay":     {objects: []string{configMap("cilium-config", "ipam: cluster-pool")}, want: &model.CNI{Kind: model.CNIOverlay}},
		"Cilium, unread":     {objects: []string{daemon("cilium", "")}},
		"Windows":            {objects: []string{awsNode("")}, os: "windows", want: &model.CNI{Kind: model.CNIWindows, WarmIPs: 3, MinimumIPs: 3}},
		"Windows with prefixes": {
			objects: []string{configMap("amazon-vpc-cni", `enable-windows-prefix-delegation: "true", windows-minimum-ip-target: "20"`)},
			os:      "windows", want: &model.CNI{Kind: model.CNIWindows, Prefixes: true, WarmIPs: 1, MinimumIPs: 20},
		},
		"value from a ConfigMap": {
			objects: []string{
				awsNode(`env: [{name: WARM_IP_TARGET, valueFrom: {configMapKeyRef: {name: amazon-vpc-cni, key: warm}}}]`),
				configMap("amazon-vpc-cni", `warm: "7"`),
			},
			want: &model.CNI{Kind: model.CNIVPC, WarmENIs: 1, WarmIPs: 7, Discovery: true},
		},
		"values from the user's own ConfigMaps": {
			objects: []string{
				awsNode(`envFrom: [{configMapRef: {name: all}}], env: [{name: MAX_ENI, valueFrom: {configMapKeyRef: {name: one, key: most}}}]`),
				configMap("all", `WARM_IP_TARGET: "7"`), configMap("one", `most: "2"`),
			},
			want: &model.CNI{Kind: model.CNIVPC, WarmENIs: 1, WarmIPs: 7, MaxENIs: 2, Discovery: true},
		},
		"custom networking": {
			objects: []string{
				awsNode(`env: [{name: AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG, value: "true"}, {name: ENI_CONFIG_LABEL_DEF, value: zone}]`),
				`{apiVersion: crd.k8s.amazonaws.com/v1alpha1, kind: ENIConfig, metadata: {name: a}, spec: {subnet: subnet-pods}}`,
			},
			want: &model.CNI{Kind: model.CNIVPC, WarmENIs: 1, Custom: &model.CustomNetworking{
				Annotation: "k8s.amazonaws.com/eniConfig", Label: "zone", Subnets: map[string]string{"a": "subnet-pods"},
			}},
		},
		"Cilium ENI with aws-node parked": {
			objects: []string{
				daemon("aws-node", `nodeSelector: {io.cilium/aws-node-enabled: "true"}, containers: [{name: aws-node}]`),
				configMap("cilium-config", `ipam: eni, ipam-pre-allocate: "", eni-subnet-tags: "for=pods"`),
			},
			want: &model.CNI{Kind: model.CNICilium, WarmIPs: 8, Subnets: []string{"subnet-pods"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			store := snapshot.NewStore()
			store.SetInventory(&cloud.Inventory{Subnets: []catalog.Subnet{{ID: "subnet-nodes"}, {ID: "subnet-pods", Tags: map[string]string{"for": "pods"}}}})
			for _, text := range c.objects {
				var object runtime.Object = &unstructured.Unstructured{}
				if strings.HasPrefix(text, "{kind: DaemonSet") {
					object = &appsv1.DaemonSet{}
				} else if strings.HasPrefix(text, "{kind: ConfigMap") {
					object = &corev1.ConfigMap{}
				}
				if err := yaml.Unmarshal([]byte(text), object); err != nil {
					t.Fatal(err)
				}
				store.Set(object)
			}
			cnis := store.Snapshot(time.Time{}).Network.CNIs
			var got *model.CNI
			if at := slices.IndexFunc(cnis, func(cni *model.CNI) bool {
				return model.RulesHold(cni.NodeRules, func(key string) (string, bool) { return c.os, key == corev1.LabelOSStable })
			}); at >= 0 {
				got = cnis[at]
			}
			if diff := cmp.Diff(c.want, got, cmpopts.IgnoreFields(model.CNI{}, "NodeRules"), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestFreeCountIsCorrectedForItsLag(t *testing.T) {
	store, start := snapshot.NewStore(), time.Date(2026, time.March, 4, 12, 0, 0, 0, time.UTC)
	for _, read := range []struct {
		what             string
		second           time.Duration
		held, free, want int
	}{
		{"a first count that misses what is held", 0, 20, 251, 231},
		{"a tenant has 100", 60, 20, 131, 131},
		{"nodes took 30, which the count misses", 120, 50, 131, 101},
		{"it still does", 130, 50, 131, 101},
		{"the count has caught up", 140, 50, 101, 101},
		{"the tenant has left, or the count lags again", 150, 50, 201, 101},
		{"it has left", 181, 50, 201, 201},
	} {
		at := start.Add(read.second * time.Second)
		store.SetInventory(&cloud.Inventory{
			InstancesAt: at,
			Instances:   []cloud.Instance{{ID: "i-1", Subnet: "s", Allocations: []model.AddressAllocation{{Subnet: "s", Interfaces: 1, Secondary: read.held - 1}}}},
			Subnets:     []catalog.Subnet{{ID: "s", CIDR: "10.0.0.0/24", Free: read.free, ReadAt: at}},
		})
		if got := store.Snapshot(at).Subnets[0].Free; got != read.want {
			t.Errorf("%s: %d free, want %d", read.what, got, read.want)
		}
	}
}

func TestDiscoveryTagsAreReadAsTheReleaseOfTheCNIReadsThem(t *testing.T) {
	const role, owner = "kubernetes.io/role/cni", "cni.networking.k8s.aws/cluster/"
	theirs := map[string]string{role: "1", owner + "theirs": "shared"}
	for _, c := range []struct {
		release, cluster string
		tags             map[string]string
		want             model.Discovery
	}{
		{"v1.22.1", "ours", nil, model.ForOwnNodes},
		{"v1.22.1", "ours", map[string]string{role: "1"}, model.ForWholeZone},
		{"v1.22.1", "ours", map[string]string{role: "0"}, model.ForNoPods},
		{"latest", "ours", map[string]string{role: "0"}, model.ForNoPods},
		{"v1.22.1", "ours", map[string]string{role: ""}, model.ForOwnNodes},
		{"v1.22.1", "ours", theirs, model.ForNoPods},
		{"v1.22.1", "", theirs, model.ForWholeZone},
		{"v1.22.1", "ours", map[string]string{role: "1", owner + "theirs": "shared", owner + "ours": "shared"}, model.ForWholeZone},
		{"v1.21.1-eksbuild.3", "ours", nil, model.ForOwnNodes},
		{"v1.21.1-eksbuild.3", "ours", map[string]string{role: "0"}, model.ForWholeZone},
		{"v1.18.0", "ours", map[string]string{role: ""}, model.ForWholeZone},
		{"v1.18.0", "ours", theirs, model.ForWholeZone},
	} {
		ds := &appsv1.DaemonSet{}
		ds.Namespace, ds.Name = "kube-system", "aws-node"
		ds.Spec.Template.Spec.Containers = []corev1.Container{{Image: "cni:" + c.release, Env: []corev1.EnvVar{{Name: "CLUSTER_NAME", Value: c.cluster}}}}
		store := snapshot.NewStore()
		store.SetInventory(&cloud.Inventory{Subnets: []catalog.Subnet{{ID: "s", Tags: c.tags}}})
		store.SetDaemonSet(ds)
		if got := store.Snapshot(time.Time{}).Subnets[0].Discovery; got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
