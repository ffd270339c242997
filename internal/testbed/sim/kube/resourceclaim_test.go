package kube_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
)

const (
	resourceAPI = "{apiVersion: resource.k8s.io/v1, "
	oneGPU      = "{name: gpu, exactly: {deviceClassName: gpu}}"
	ownClaim    = "resourceClaimTemplateName: gpu"
	sharedClaim = "resourceClaimName: shared"
)

// gpuRig has the node a1 with two GPUs, b1 with one, and c1 with none.
func gpuRig(t *testing.T) *rig {
	r := newRig(t, "a1", "b1", "c1")
	r.apply(resourceAPI+"kind: DeviceClass, metadata: {name: gpu}}", gpuSlice("a1", "{name: x}, {name: z}"), gpuSlice("b1", "{name: x}"))
	return r
}

func gpuSlice(node, devices string) string {
	return fmt.Sprintf(resourceAPI+`kind: ResourceSlice, metadata: {name: %[1]s},
spec: {driver: gpu.example, nodeName: %[1]s, pool: {name: %[1]s, generation: 1, resourceSliceCount: 1}, devices: [%[2]s]}}`, node, devices)
}

func claimTemplate(request string) string {
	return resourceAPI + "kind: ResourceClaimTemplate, metadata: {name: gpu}, spec: {spec: {devices: {requests: [" + request + "]}}}}"
}

func claimants(replicas int, source string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {replicas: %d, selector: {matchLabels: {app: a}},
template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: a}], resourceClaims: [{name: gpu, %s}]}}}}`, replicas, source)
}

func (r *rig) resourceClaims() []*resourcev1.ResourceClaim {
	return kube.List[*resourcev1.ResourceClaim](r.Cluster, "ResourceClaim")
}

// wantClaims checks each claim's number of devices and of pods.
func (r *rig) wantClaims(want string) {
	r.t.Helper()
	var got []string
	for _, claim := range r.resourceClaims() {
		devices := 0
		if claim.Status.Allocation != nil {
			devices = len(claim.Status.Allocation.Devices.Results)
		}
		got = append(got, fmt.Sprint(devices, "/", len(claim.Status.ReservedFor)))
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		r.t.Errorf("the claims' devices/pods are %v, want %s", got, want)
	}
}

func TestEachPodGetsAClaimAndADeviceOfItsOwn(t *testing.T) {
	r := gpuRig(t)
	r.apply(claimants(4, ownClaim))
	if conditions := r.pods()[0].Status.Conditions; len(conditions) > 0 {
		t.Errorf("a pod whose template is missing was tried: %v", conditions)
	}
	r.apply(claimTemplate(oneGPU))
	r.want("a1:2 b1:1 c1:0")
	r.wantClaims("0/0 1/1 1/1 1/1")

	r.Delete(r.PodsOn("b1")[0])
	r.wait(time.Minute)
	r.want("a1:2 b1:1 c1:0")
	r.wantClaims("0/0 1/1 1/1 1/1")

	// The pending pod's claim is made again.
	r.Delete(r.resourceClaims()[slices.IndexFunc(r.resourceClaims(), func(c *resourcev1.ResourceClaim) bool { return c.Status.Allocation == nil })])
	r.apply(gpuSlice("c1", "{name: x}"))
	r.want("a1:2 b1:1 c1:1")

	r.apply(claimants(0, ownClaim))
	r.wantClaims("")
}

func TestASharedClaimKeepsItsPodsTogetherUntilTheLastHasGone(t *testing.T) {
	r := gpuRig(t)
	r.apply(resourceAPI+"kind: ResourceClaim, metadata: {name: shared}, spec: {devices: {requests: ["+oneGPU+"]}}}", claimants(3, sharedClaim))
	r.wantClaims("1/3")
	first := r.pods()[0].Spec.NodeName
	if n := len(r.PodsOn(first)); n != 3 {
		t.Errorf("%d pods are on %s", n, first)
	}

	// The claim is freed once the garbage collector has removed the node's pods.
	r.Remove(r.node(first))
	r.wait(2 * time.Minute)
	r.want(map[string]string{"a1": "b1:3 c1:0", "b1": "a1:3 c1:0"}[first])
	if left := kube.List[kube.Object](r.Cluster, "ResourceSlice"); len(left) != 1 {
		t.Errorf("%d slices are left", len(left))
	}

	r.Delete(r.resourceClaims()[0])
	r.apply(claimants(4, sharedClaim))
	r.wantClaims("1/3")
	r.apply(claimants(0, sharedClaim))
	r.wantClaims("")
}

func TestAPodThatFinishesFreesItsDevices(t *testing.T) {
	r := gpuRig(t)
	r.apply(claimTemplate("{name: gpu, exactly: {deviceClassName: gpu, count: 2}}"), `{apiVersion: batch/v1, kind: Job, metadata: {name: j},
spec: {parallelism: 2, completions: 2, template: {metadata: {annotations: {dovetail.sh/run-time: 50s}},
spec: {restartPolicy: Never, containers: [{name: app, image: a}], resourceClaims: [{name: gpu, `+ownClaim+`}]}}}}`)
	r.wantClaims("2/1")
	r.wait(time.Minute)
	r.wantClaims("")
	if slices.ContainsFunc(r.pods(), func(p *corev1.Pod) bool { return p.Status.Phase != corev1.PodSucceeded }) {
		t.Error("a pod has not finished")
	}
}

func TestFirstAvailableFallsBack(t *testing.T) {
	r := gpuRig(t)
	r.apply(claimTemplate("{name: gpu, firstAvailable: [{name: two, deviceClassName: gpu, count: 2}, {name: one, deviceClassName: gpu}]}"), claimants(3, ownClaim))
	r.wantClaims("0/0 1/1 2/1")
}

func TestBadClaimsAreRefusedOrWarnedOf(t *testing.T) {
	selecting := func(expression string) string {
		return claimTemplate(`{name: gpu, exactly: {deviceClassName: gpu, selectors: [cel: {expression: "` + expression + `"}]}}`)
	}
	for document, want := range map[string]string{
		claimTemplate("{name: gpu}"): "firstAvailable", claimTemplate("{name: gpu, exactly: {}}"): "deviceClassName", selecting("device.colour"): "colour",
	} {
		if err := newRig(t).tryApply(document); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", document, err, want)
		}
	}
	r := gpuRig(t)
	r.apply(selecting("device.attributes['gpu.example'].colour == 'red'"), claimants(2, ownClaim))
	r.want("a1:0 b1:0 c1:0")
	if len(r.warnings) == 0 || !strings.Contains(r.warnings[0], "no such key: colour") {
		t.Errorf("the warnings are %q", r.warnings)
	}
}

func TestSavedPodsKeepTheirDevices(t *testing.T) {
	saved := gpuRig(t)
	saved.apply(claimTemplate(oneGPU), claimants(3, ownClaim))
	r := newRig(t, "a1")
	r.apply(resourceAPI+"kind: DeviceClass, metadata: {name: gpu}}", claimTemplate(oneGPU))
	r.RestorePods(saved.pods(), kube.SavedWorkloads{})
	r.RestoreDevices(kube.List[*resourcev1.ResourceSlice](saved.Cluster, "ResourceSlice"), saved.resourceClaims())
	r.wait(time.Minute)
	r.want("a1:2")
	r.wantClaims("0/0 1/1 1/1")
	r.patch("Deployment", "{spec: {replicas: 0}}")
	r.wantClaims("")
}
