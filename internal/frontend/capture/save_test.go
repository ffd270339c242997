package capture_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
)

func save(t *testing.T, c *capture.Capture) string {
	t.Helper()
	var saved strings.Builder
	if err := c.Save(&saved); err != nil {
		t.Fatal(err)
	}
	return saved.String()
}

func smallCluster(t *testing.T) *capture.Capture {
	t.Helper()
	c := read(t,
		pool("{key: node.kubernetes.io/instance-type, operator: In, values: [m5.large]}"),
		nodeOne("karpenter.sh/nodepool: p, topology.kubernetes.io/zone: us-east-1a, node.kubernetes.io/instance-type: m5.large"),
		pod("bound, labels: {app: web}, annotations: {karpenter.sh/do-not-disrupt: 'true'}", "nodeName: one", ""),
		deployment("web", "replicas: 2"),
		object("apps/v1", "StatefulSet", "db", "spec: {"+template+", volumeClaimTemplates: [{metadata: {name: data}}]}"),
		object("apps/v1", "DaemonSet", "agent", "spec: {template: {spec: {containers: [{name: c, resources: {limits: {cpu: 100m}}}]}}}"),
		object("policy/v1", "PodDisruptionBudget", "web", "spec: {selector: {matchLabels: {app: web}}, maxUnavailable: 1}"),
	)
	c.Settings.Planner.RelaxMinValues = true
	c.Memory.Cooldowns = []model.Cooldown{{Until: now.Add(time.Minute)}}
	return c
}

func TestASavedCaptureGivesTheSameSnapshot(t *testing.T) {
	original := smallCluster(t)
	// The time of reading must not replace the time that was saved.
	again, err := capture.Read(capture.Request{Paths: []string{manifest.Stdin}, Stdin: strings.NewReader(save(t, original)), Now: now.Add(time.Hour)})
	if err != nil {
		t.Fatal(err)
	}
	want := original.Snapshot()
	if len(want.Pending) != 3 || len(want.Nodes) != 1 || len(want.Daemons) != 1 || len(want.PDBs) != 1 {
		t.Fatalf("the fixture is incomplete: %+v", want)
	}
	options := cmp.Options{
		cmp.Transformer("text", func(s labels.Selector) string { return fmt.Sprint(s) }),
		cmp.Comparer(func(a, b *model.Class) bool { return reflect.DeepEqual(a, b) }), // it is large
		cmp.Exporter(func(reflect.Type) bool { return true }),
	}
	if diff := cmp.Diff(want, again.Snapshot(), options); diff != "" {
		t.Errorf("the snapshot (-original +read again):\n%s", diff)
	}
	wantMessages(t, again, original.Notes...)
}

func TestFilesChangeASavedCapture(t *testing.T) {
	c := read(t, save(t, smallCluster(t)), deployment("web", "replicas: 3"), pool("{key: node.kubernetes.io/instance-type, operator: In, values: [c5.large]}"))
	s := c.Snapshot()
	var pending []string
	for _, p := range s.Pending {
		pending = append(pending, p.Name)
	}
	wantList(t, "pending pods", pending, "db-0 web-0 web-1 web-2")
	wantList(t, "the pool's types", s.Pools[0].Requirements[0].Values, "c5.large")
}

func TestADamagedRecordingIsRefused(t *testing.T) {
	for recording, want := range map[string]string{
		"{time: '2026-01-01T00:00:00Z'}": "the snapshot's recording lacks its time or its catalogue",
		"{inventory: {Catalog: {}}}":     "the snapshot's recording lacks its time or its catalogue",
		"{time: yesterday}":              `the snapshot's recording: parsing time "yesterday"`,
	} {
		_, err := tryRead(capture.Account{}, "{apiVersion: dovetail.sh/v1, kind: Snapshot, items: [], recording: "+recording+"}")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", recording, err, want)
		}
	}
}

// In each case, SECRET marks what must be left out, and KEPT what decisions rest on.
func TestSavingLeavesOutSecrets(t *testing.T) {
	daemonSet := func(name, container string) string {
		return object("apps/v1", "DaemonSet", name, "spec: {template: {spec: {containers: [{"+container+"}]}}}")
	}
	const awsNode = "aws-node, namespace: kube-system"
	for name, input := range map[string]string{
		"annotations":  pod("a, annotations: {example.com/token: SECRET, dovetail.sh/note: KEPT}", "", ""),
		"a container":  object("v1", "Pod", "a", "spec: {nodeSelector: {a: KEPT}, containers: [{name: c, image: SECRET, command: [SECRET], args: [SECRET], env: [{name: A, value: SECRET}]}]}"),
		"pod volumes":  pod("a", "volumes: [{name: a, secret: {secretName: SECRET}}, {name: b, persistentVolumeClaim: {claimName: KEPT}}]", ""),
		"an ephemeral": pod("a", "volumes: [{name: a, ephemeral: {volumeClaimTemplate: {metadata: {annotations: {a: SECRET}}, spec: {storageClassName: KEPT}}}}]", ""),
		"a workload":   object("apps/v1", "Deployment", "a", "spec: {template: {metadata: {labels: {a: KEPT}}, spec: {containers: [{name: c, args: [SECRET]}]}}}"),
		"a Job": object("batch/v1", "Job", "KEPT, annotations: {a: SECRET}",
			"spec: {template: {spec: {containers: [{name: c, args: [SECRET]}]}}}, status: {conditions: [{type: Suspended, message: SECRET}]}"),
		"a Service":   object("v1", "Service", "a, annotations: {a: SECRET}", "spec: {selector: {pod-template-hash: KEPT}, externalName: SECRET}"),
		"a quota":     object("v1", "ResourceQuota", "a, annotations: {a: SECRET}", "spec: {hard: {example.com/KEPT: 1}}"),
		"a DaemonSet": daemonSet("agent", "name: c, image: SECRET, env: [{name: WARM_IP_TARGET, value: SECRET}], resources: {limits: {example.com/KEPT: 1}}"),
		"the VPC CNI": daemonSet(awsNode, "name: aws-node, image: KEPT, env: [{name: WARM_IP_TARGET, value: KEPT}, {name: AWS_SESSION_TOKEN, value: SECRET}]"),
		"its ConfigMap": daemonSet(awsNode, "name: aws-node, env: [{name: WARM_IP_TARGET, valueFrom: {configMapKeyRef: {name: own, key: warm}}}]") + "\n---\n" +
			object("v1", "ConfigMap", "own, namespace: kube-system", "data: {warm: KEPT, token: SECRET}"),
		"another ConfigMap":    object("v1", "ConfigMap", "other, namespace: kube-system", "data: {ENABLE_X: SECRET}"),
		"a node":               object("v1", "Node", "a, labels: {a: KEPT}", "status: {images: [{names: [SECRET]}], conditions: [{type: Ready, status: 'True', message: SECRET}]}"),
		"an EC2NodeClass":      object("karpenter.k8s.aws/v1", "EC2NodeClass", "c", "spec: {role: KEPT, userData: SECRET, tags: {a: SECRET}, context: SECRET}"),
		"its kubelet settings": object("karpenter.k8s.aws/v1", "EC2NodeClass", "c", `spec: {kubelet: {maxPods: "size('KEPT')", staticPodURLHeader: {Authorization: [SECRET]}}}`),
		"a StorageClass":       object("storage.k8s.io/v1", "StorageClass", "a", "provisioner: KEPT, parameters: {a: SECRET}, mountOptions: [SECRET]"),
		"a volume":             object("v1", "PersistentVolume", "a", "spec: {mountOptions: [SECRET], csi: {driver: KEPT, volumeHandle: SECRET, volumeAttributes: {a: SECRET}}}"),
	} {
		t.Run(name, func(t *testing.T) {
			c := read(t, input)
			c.Notes = nil
			c.Inventory.Cluster = cloud.Cluster{Name: "prod", Endpoint: "SECRET", CABundle: "SECRET"}
			c.Inventory.Instances = []cloud.Instance{{ID: "i-1", ClientToken: "SECRET", Tags: map[string]string{"a": "SECRET"}}}
			header, items, _ := strings.Cut(save(t, c), `,"items":[`)
			if strings.Contains(header, "SECRET") {
				t.Error("the recording has the cluster's endpoint or CA, or an instance's tags or token")
			}
			if strings.Contains(items, "SECRET") || strings.Count(items, "KEPT") < strings.Count(input, "KEPT") {
				t.Errorf("saved a secret, or lost what is needed:\n%s", items)
			}
			if c.Inventory.Instances[0].Tags == nil {
				t.Error("saving changed the capture")
			}
		})
	}
}
