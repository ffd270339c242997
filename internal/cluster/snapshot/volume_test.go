package snapshot_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
)

func storageClass(name, provisioner, more string) string {
	return fmt.Sprintf(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, provisioner: %s, volumeBindingMode: WaitForFirstConsumer, %s}`, name, provisioner, more)
}

func volumeClaim(meta, class, size string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s},
  spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}`, meta, class, size)
}

// volumeOn returns a volume of the class local, for the nodes with a label.
func volumeOn(name, label, value, size, more string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {storageClassName: local, accessModes: [ReadWriteOnce], local: {path: /d},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}}, capacity: {storage: %s}, %s}}`, name, label, value, size, more)
}

// mounting returns a pod with claims. Its host port keeps it off the others' nodes.
func mounting(name, more string, claims ...string) string {
	var volumes []string
	for _, claim := range claims {
		volumes = append(volumes, fmt.Sprintf(`{name: %s, persistentVolumeClaim: {claimName: %[1]s}}`, claim))
	}
	return pod(name, fmt.Sprintf(`spec: {containers: [{name: a, ports: [{containerPort: 80, hostPort: 80}]}], volumes: [%s], %s}`, strings.Join(volumes, ", "), more))
}

func readyNode(name, zone string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, topology.kubernetes.io/zone: us-east-1%s}},
  status: {allocatable: {cpu: 4, memory: 14Gi, pods: 50}, conditions: [{type: Ready, status: "True"}]}}`, name, zone)
}

func zonesAllowed(zones string) string {
	return `allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [` + zones + `]}]}]`
}

func snapshotOf(t *testing.T, documents ...string) *model.Snapshot {
	t.Helper()
	store := storeWithPool(t)
	for _, object := range read(t, documents...) {
		store.Set(object)
	}
	return store.Snapshot(noon)
}

// whereTo lists the nodes that get pods, the letters of new nodes' zones, and why pods get neither.
func whereTo(s *model.Snapshot) string {
	plan := planner.Provision(s)
	var places []string
	for _, assignment := range plan.Assignments {
		places = append(places, assignment.Node.DisplayName())
	}
	for _, l := range plan.Launches {
		places = append(places, strings.TrimPrefix(l.Zone, "us-east-1"))
	}
	for _, u := range plan.Unschedulable {
		places = append(places, string(u.Cause.Reason))
	}
	slices.Sort(places)
	return strings.Join(places, " ")
}

const noProvisioner = "kubernetes.io/no-provisioner"

func TestAPodWithALocalClaimNeedsANodeWithAFreeVolume(t *testing.T) {
	disk := func(name, size, more string) string { return volumeOn(name, corev1.LabelHostname, "old", size, more) }
	both := mounting("p", "", "data", "log")
	for name, c := range map[string]struct {
		class, pod string
		volumes    []string
		want       string
	}{
		"no volume":               {want: "a"},
		"allowed topologies":      {class: zonesAllowed("us-east-1c"), want: "c"},
		"a free volume":           {volumes: []string{disk("v", "10Gi", "")}, want: "old"},
		"too small a volume":      {volumes: []string{disk("v", "9Gi", "")}, want: "a"},
		"a block volume":          {volumes: []string{disk("v", "10Gi", "volumeMode: Block")}, want: "a"},
		"another claim's volume":  {volumes: []string{disk("v", "10Gi", "claimRef: {namespace: default, name: other}")}, want: "a"},
		"a volume half bound":     {volumes: []string{disk("v", "10Gi", "claimRef: {namespace: default, name: data, uid: now}")}, want: "old"},
		"a namesake's volume":     {volumes: []string{disk("v", "10Gi", "claimRef: {namespace: default, name: data, uid: earlier}")}, want: "a"},
		"one volume for two":      {pod: both, volumes: []string{disk("v", "10Gi", "")}, want: "a"},
		"a volume for each":       {pod: both, volumes: []string{disk("v", "10Gi", ""), disk("w", "1Gi", "")}, want: "old"},
		"a free volume of a zone": {volumes: []string{volumeOn("v", corev1.LabelTopologyZone, "us-east-1c", "10Gi", "")}, want: "c"},
		"its volume's node is gone": {
			volumes: []string{volumeOn("v", corev1.LabelHostname, "gone", "10Gi", "claimRef: {namespace: default, name: data}")}, want: "VolumeConflict",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := snapshotOf(t, append(c.volumes, readyNode("old", "b"), storageClass("local", noProvisioner, c.class),
				volumeClaim("data, uid: now", "local", "10Gi"), volumeClaim("log", "local", "1Gi"), cmp.Or(c.pod, mounting("p", "", "data")))...)
			if got := whereTo(s); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestOnlyANewNodeBoughtForThePodIsExpectedToPublishAVolume(t *testing.T) {
	for name, c := range map[string]struct {
		readyFor time.Duration
		planned  int
		awaited  bool
	}{
		"just ready":            {time.Minute, 1, true},
		"long ready":            {time.Hour, 1, false},
		"bought for other pods": {time.Minute, 0, false},
	} {
		s := snapshotOf(t, readyNode("new", "b"), storageClass("local", noProvisioner, ""), volumeClaim("data", "local", "1Gi"), mounting("p", "", "data"))
		s.Nodes[0].ReadySince, s.Nodes[0].Planned = noon.Add(-c.readyFor), map[string]int{s.Pending[0].Spec.Key: c.planned}
		if got := whereTo(s); (got == "new") != c.awaited {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestPodsThatShareAnUnboundClaimGoToOneZone(t *testing.T) {
	ebs, data := storageClass("disk", "ebs.csi.aws.com", ""), volumeClaim("data", "disk", "1Gi")
	in := func(zone string) string { return "nodeSelector: {topology.kubernetes.io/zone: us-east-1" + zone + "}" }
	p, q, r := mounting("p", "", "data"), mounting("q", "", "data"), mounting("r", "", "data")
	selected := volumeClaim("data, annotations: {volume.kubernetes.io/selected-node: old}", "disk", "1Gi")
	for name, c := range map[string]struct {
		objects []string
		want    string
	}{
		"three workloads":    {[]string{ebs, data, p, q, r}, "a a a"},
		"allowed topologies": {[]string{storageClass("disk", "ebs.csi.aws.com", zonesAllowed("us-east-1b, us-east-1c")), data, p, q, r}, "b b b"},
		"one names a zone":   {[]string{ebs, data, p, q, mounting("r", in("c"), "data")}, "c c c"},
		"two name two zones": {[]string{ebs, data, mounting("p", in("b"), "data"), mounting("q", in("c"), "data"), mounting("r", in("c"), "data")}, "VolumeConflict c c"},
		"a chain of claims": {
			[]string{ebs, data, volumeClaim("log", "disk", "1Gi"), p, mounting("q", "", "data", "log"), mounting("r", in("c"), "log")}, "c c c",
		},
		"two claims apart": {
			[]string{ebs, data, volumeClaim("log", "disk", "1Gi"), p, mounting("q", in("b"), "data"), mounting("r", "", "log"), mounting("s", in("c"), "log")}, "b b c c",
		},
		"room for one":        {[]string{ebs, data, readyNode("old", "c"), p, q, r}, "c c old"},
		"one is bound":        {[]string{ebs, data, readyNode("old", "c"), mounting("p", "nodeName: old", "data"), q, r}, "c c"},
		"a node was selected": {[]string{ebs, selected, readyNode("old", "c"), mounting("other", "nodeName: old"), p}, "c"},
		"an unknown disk":     {[]string{storageClass("disk", "disks.example.com", ""), data, p, q, r}, "a a a"},
		"a file system":       {[]string{storageClass("disk", "efs.csi.aws.com", ""), data, p, q, r}, "a b c"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := whereTo(snapshotOf(t, c.objects...)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
