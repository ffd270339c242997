package capture_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
)

// webManifest is what the pods of [runningWeb] were made from.
var webManifest = object("apps/v1", "Deployment", "web", `spec: {replicas: 3, template: {metadata: {labels: {app: web}}, spec: {
	containers: [{name: app, image: web, ports: [{containerPort: 80}], resources: {limits: {cpu: '0.5'}}}],
	nodeSelector: {kubernetes.io/arch: amd64}, tolerations: [{key: own, operator: Equal, value: x}], affinity: {},
	topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, matchLabelKeys: [pod-template-hash], labelSelector: {matchLabels: {app: web}}}]}}}`)

// runningWeb returns a node, a LimitRange, and pods as a cluster with a service mesh admits them. The last is the newest.
func runningWeb(pods int) []string {
	documents := []string{nodeOne(""), object("v1", "LimitRange", "l", "spec: {limits: [{type: Container, defaultRequest: {memory: 128Mi}}]}")}
	for i := range pods {
		meta := fmt.Sprintf("web-abc-%d, uid: u%d, creationTimestamp: '2026-01-0%dT00:00:00Z', annotations: {kubernetes.io/limit-ranger: memory}, "+
			"labels: {app: web, pod-template-hash: abc, security.istio.io/tlsMode: istio}", i, i, i+1)
		documents = append(documents, object("v1", "Pod", meta+ownedBy("ReplicaSet", "web-abc"), `status: {phase: Running}, spec: {nodeName: one, priority: 0, schedulerName: default-scheduler,
	containers: [{name: app, ports: [{containerPort: 80, protocol: TCP}], resources: {limits: {cpu: 500m}, requests: {cpu: 500m, memory: 128Mi, vpc.amazonaws.com/pod-eni: 1}}},
		{name: istio-proxy, resources: {requests: {cpu: 100m, memory: 128Mi}}}],
	nodeSelector: {kubernetes.io/arch: amd64}, volumes: [{name: token, projected: {}}],
	tolerations: [{key: own, value: x}, {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300},
		{key: vpc.amazonaws.com/pod-eni, operator: Exists, effect: NoSchedule}],
	topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, matchLabelKeys: [pod-template-hash],
		labelSelector: {matchLabels: {app: web}, matchExpressions: [{key: pod-template-hash, operator: In, values: [abc]}]}}]}`))
	}
	return documents
}

func boundOf(c *capture.Capture) (names []string) {
	for _, pod := range manifest.All[*corev1.Pod](c.Objects) {
		if pod.Spec.NodeName != "" {
			names = append(names, pod.Name)
		}
	}
	return names
}

func changesOf(c *capture.Capture) (changes []string) {
	for _, note := range c.Notes {
		if _, change, ok := strings.Cut(note, " is planned as changed: "); ok {
			changes = append(changes, change)
		}
	}
	return changes
}

func TestAManifestChangesItsRunningPods(t *testing.T) {
	const all, same, replaced = "web-abc-0 web-abc-1 web-abc-2", "3×web:600m,256Mi", "3 pods are replaced, with other "
	snapshot := saved(t, runningWeb(3)...)
	for _, c := range []struct{ name, from, to, bound, pending, note string }{
		{"nothing", "", "", all, "", ""},
		{"an image", "image: web", "image: next", all, "", ""},
		{"no count", "replicas: 3, ", "", all, "", ""},
		{"requests", "limits: {cpu: '0.5'}", "requests: {cpu: 2}", "", "3×web:2100m,256Mi", replaced + "requests (cpu of app from 500m to 2)"},
		{"a request removed", "limits: {cpu: '0.5'}", "", "", "3×web:100m,256Mi", replaced + "requests (cpu of app from 500m to 0)"},
		{"a container added", "containers: [", "containers: [{name: log, resources: {requests: {cpu: 50m}}}, ", "", "3×web:650m,384Mi", replaced + "containers"},
		{"a container renamed", "name: app", "name: server", "", same, replaced + "containers"},
		{"a host port", "containerPort: 80", "containerPort: 80, hostPort: 80", "", same, replaced + "host ports"},
		{"a selector changed", "amd64", "arm64", "", same, replaced + "node selectors"},
		{"a selector removed", "kubernetes.io/arch: amd64", "", "", same, replaced + "node selectors"},
		{"a toleration removed", "{key: own, operator: Equal, value: x}", "", "", same, replaced + "tolerations"},
		{"a toleration added", "tolerations: [", "tolerations: [{key: spot, operator: Exists}, ", "", same, replaced + "tolerations"},
		{"affinity", "affinity: {}", "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}", "", same, replaced + "affinity"},
		{"spread", "maxSkew: 1", "maxSkew: 2", "", same, replaced + "topology spread"},
		{"a label", "labels: {app: web}", "labels: {app: web, tier: a}", "", same, replaced + "labels"},
		{"do-not-disrupt", "labels: {app: web}", "labels: {app: web}, annotations: {karpenter.sh/do-not-disrupt: 'true'}", "", same, replaced + "annotations"},
		{"priority", "affinity: {}", "priorityClassName: system-cluster-critical", "", same, replaced + "priority"},
		{"a resource claim", "affinity: {}", "resourceClaims: [{name: gpu, resourceClaimTemplateName: t}]", "", same, replaced + "resource claims"},
		{"fewer replicas", "replicas: 3", "replicas: 1", "web-abc-0", "", "it goes from 3 pods to 1"},
		{"no replicas", "replicas: 3", "replicas: 0", "", "", "it goes from 3 pods to 0"},
		{"more replicas", "replicas: 3", "replicas: 5", all, "2×web:600m,256Mi", "it goes from 3 pods to 5"},
	} {
		t.Run(c.name, func(t *testing.T) {
			edited := strings.Replace(webManifest, c.from, c.to, 1)
			dump := runningWeb(3)
			for _, documents := range [][]string{{snapshot, edited}, {edited, snapshot}, append(dump, edited)} {
				captured := read(t, documents...)
				wantList(t, "bound pods", boundOf(captured), c.bound)
				wantList(t, "pending pods", pendingOf(captured), c.pending)
				wantList(t, "changes", changesOf(captured), c.note)
				// The manifest now equals what the capture holds.
				wantList(t, "changes the second time", changesOf(read(t, snapshotOf(t, captured), edited)), "")
			}
		})
	}
}

func TestAnEqualManifestLeavesPodsAsTheyAre(t *testing.T) {
	withoutLimitRange := slices.Delete(runningWeb(3), 1, 2)
	surging := saved(t, append(runningWeb(4), object("apps/v1", "Deployment", "web, uid: d", "spec: {replicas: 3, "+template+"}"))...)
	for _, documents := range [][]string{{saved(t, runningWeb(3)...)}, withoutLimitRange, {surging}} {
		pods := func(documents ...string) []*corev1.Pod {
			return manifest.All[*corev1.Pod](read(t, documents...).Objects)
		}
		if diff := cmp.Diff(pods(documents...), pods(append(documents, webManifest)...)); diff != "" {
			t.Errorf("the pods (-without +with the manifest):\n%s", diff)
		}
	}
}

func TestADumpedTemplateTellsWhatWasEdited(t *testing.T) {
	// A webhook gave the pods their node selector, and the proxy was the template's own.
	edited := strings.Replace(webManifest, "kubernetes.io/arch: amd64", "", 1)
	dumped := strings.NewReplacer("name: web}", "name: web, uid: d}", "}}}],", "}}}, {name: istio-proxy}],").Replace(edited)
	c := read(t, append(runningWeb(3), edited, dumped)...)
	wantList(t, "changes", changesOf(c), "3 pods are replaced, with other containers")
	wantList(t, "pending pods", pendingOf(c), "3×web:500m,128Mi")
}

func TestAnAutoscalerHoldsTheCount(t *testing.T) {
	snapshot := saved(t, append(runningWeb(3), hpa("Deployment", "web", 2, 9))...)
	wantList(t, "bound pods", boundOf(read(t, snapshot, strings.Replace(webManifest, "replicas: 3", "replicas: 1", 1))), "web-abc-0 web-abc-1")
	for _, raised := range []string{hpa("Deployment", "web", 5, 9), scaledObject("s", webTarget+"minReplicaCount: 5")} {
		wantList(t, "pending pods", pendingOf(read(t, raised, snapshot)), "2×web:600m,256Mi")
	}
	behind := strings.Replace(snapshot, `"minReplicas":2`, `"minReplicas":5`, 1)
	wantList(t, "pods for a saved HPA", pendingOf(read(t, behind)), "")
}

func TestADaemonSetsPodsChangeInPlace(t *testing.T) {
	daemonSet := func(name, cpu, rest string) string {
		return object("apps/v1", "DaemonSet", name, "spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: "+cpu+"}}}], "+rest+"}}}")
	}
	running := object("v1", "Pod", "agent-x, uid: p"+ownedBy("DaemonSet", "agent"), `spec: {nodeName: one, containers: [{name: c, resources: {requests: {cpu: 1}}}],
		tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule}], affinity: {nodeAffinity:
		{requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [one]}]}]}}}}`)
	for _, before := range [][]string{{saved(t, nodeOne(""), running, daemonSet("agent, uid: d", "1", ""))}, {nodeOne(""), running}} {
		wantList(t, "changes", changesOf(read(t, append(before, daemonSet("agent", "1", ""))...)), "")
		s := read(t, append([]string{daemonSet("agent", "200m", "")}, before...)...).Snapshot()
		if own, next := s.Nodes[0].Pods[0].Spec.Requests["cpu"], s.Daemons[0].Spec.Requests["cpu"]; own != 200 || next != 200 {
			t.Errorf("the daemon takes %dm of its node and %dm of a new one, want 200m", own, next)
		}
		wantList(t, "pods on nodes that it no longer selects", boundOf(read(t, append(before, daemonSet("agent", "1", "nodeSelector: {gpu: a}"))...)), "")
	}
}

func TestAChangedPrometheusKeepsItsClaimsAndItsReloader(t *testing.T) {
	const storage = "storage: {volumeClaimTemplate: {}}, "
	original := monitoring("Prometheus", "k8s", storage+"replicas: 2, shards: 2")
	// This operator's flags give the reloader more CPU.
	snapshot := strings.ReplaceAll(saved(t, original), `"10m"`, `"30m"`)
	wantList(t, "changes", changesOf(read(t, snapshot, original)), "")
	c := read(t, snapshot, monitoring("Prometheus", "k8s", storage+"replicas: 3, resources: {requests: {cpu: 1}}"))
	wantList(t, "pending pods", pendingOf(c), "3×prometheus-k8s:1030m,50Mi")
	for _, pod := range manifest.All[*corev1.Pod](c.Objects) {
		if v := pod.Spec.Volumes; len(v) != 1 || v[0].PersistentVolumeClaim.ClaimName != "prometheus-k8s-db-"+pod.Name {
			t.Errorf("%s has the volumes %v", pod.Name, v)
		}
	}
}

// dumpOf makes a manifest of web look as if kubectl had printed it.
func dumpOf(text string) string { return strings.Replace(text, "name: web}", "name: web, uid: d}", 1) }

func TestAnEditedDumpIsPlannedOrNamed(t *testing.T) {
	dumped := dumpOf(webManifest)
	snapshot := saved(t, append(runningWeb(3), dumped)...)
	for _, c := range []struct{ from, to, change string }{
		{"", "", ""},
		{"'0.5'", "2", "3 pods are replaced, with other requests (cpu of app from 500m to 2)"},
		{"replicas: 3", "replicas: 1", "it goes from 3 pods to 1"},
	} {
		edited := strings.Replace(dumped, c.from, c.to, 1)
		wantList(t, "changes after the snapshot", changesOf(read(t, snapshot, edited)), c.change)
		wantList(t, "changes before the snapshot", changesOf(read(t, edited, snapshot)), c.change)

		inDump := read(t, slices.Concat(poolAndClass, runningWeb(3), []string{edited})...)
		wantList(t, "bound pods of a dump", boundOf(inDump), "web-abc-0 web-abc-1 web-abc-2")
		if c.change == "" {
			wantMessages(t, inDump)
		} else {
			wantMessages(t, inDump, "Deployment default/web differs from its pods")
		}
	}
	surging := saved(t, append(runningWeb(4), dumped)...)
	wantList(t, "changes during a surge", changesOf(read(t, surging, dumped)), "")
}

func TestTheOrderOfSnapshotDumpAndManifestDoesNotMatter(t *testing.T) {
	// A webhook gave the pods their node selector, which only the dump shows.
	web := strings.Replace(webManifest, "kubernetes.io/arch: amd64", "", 1)
	files := []string{saved(t, append(runningWeb(3), dumpOf(web))...), dumpOf(web), web}
	for _, order := range [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		wantList(t, fmt.Sprint("changes in the order ", order), changesOf(read(t, files[order[0]], files[order[1]], files[order[2]])), "")
	}
}

func TestAManifestReplacesADumpInEitherOrder(t *testing.T) {
	for _, kind := range [][3]string{
		{"argoproj.io/v1alpha1", "Rollout", "spec: {replicas: %d, " + template + "}"},
		{"apps/v1", "ReplicaSet", "spec: {replicas: %d, " + template + "}"},
		{"batch/v1", "CronJob", "spec: {schedule: '@daily', jobTemplate: {spec: {parallelism: %d, " + template + "}}}"},
	} {
		dumped, written := object(kind[0], kind[1], "web, uid: u", fmt.Sprintf(kind[2], 1)), object(kind[0], kind[1], "web", fmt.Sprintf(kind[2], 3))
		for _, documents := range [][]string{{dumped, written}, {written, dumped}} {
			c := read(t, slices.Concat(poolAndClass, documents)...)
			wantList(t, "pending pods of a "+kind[1], pendingOf(c), "3×web")
			wantMessages(t, c)
		}
	}
}

func TestAChangedAutoscalerScalesItsTargetBothWays(t *testing.T) {
	const from3 = "its autoscaler takes it from 3 pods to "
	snapshot := saved(t, append(runningWeb(3), hpa("Deployment", "web", 2, 9))...)
	for _, c := range []struct{ name, files, bound, pending, change string }{
		{"a lower maximum", hpa("Deployment", "web", 1, 2), "web-abc-0 web-abc-1", "", from3 + "2"},
		{"and the workload", hpa("Deployment", "web", 1, 2) + "\n---\n" + webManifest, "web-abc-0 web-abc-1", "", from3 + "2"},
		{"an edited dump", dumpOf(hpa("Deployment", "web", 4, 9)), "web-abc-0 web-abc-1 web-abc-2", "1×web:600m,256Mi", from3 + "4"},
		{"paused at zero", scaledObject("s, annotations: {autoscaling.keda.sh/paused-replicas: '0'}", webTarget), "", "", from3 + "0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			captured := read(t, snapshot, c.files)
			wantList(t, "bound pods", boundOf(captured), c.bound)
			wantList(t, "pending pods", pendingOf(captured), c.pending)
			wantList(t, "changes", changesOf(captured), c.change)
		})
	}
	wantList(t, "pods above an HPA's maximum", pendingOf(read(t, deployment("web", "replicas: 9"), hpa("Deployment", "web", 1, 4))), "4×web")

	set := saved(t, object("apps/v1", "StatefulSet", "db", "spec: {replicas: 11, "+template+"}"))
	var left []string
	for _, pod := range manifest.All[*corev1.Pod](read(t, set, hpa("StatefulSet", "db", 1, 3)).Objects) {
		left = append(left, pod.Name)
	}
	wantList(t, "a StatefulSet's pods", left, "db-0 db-1 db-2")
}

func TestAManifestWithoutItsNamespaceGetsAWarning(t *testing.T) {
	snapshot := saved(t, deployment("web, namespace: shop", ""))
	wantMessages(t, read(t, snapshot, deployment("web", "")), "Deployment default/web is planned as new, although one of that name runs in shop; to change that one, give -n shop")
	wantMessages(t, read(t, snapshot, deployment("web, namespace: shop", ""), deployment("web, namespace: test", "")))
}
