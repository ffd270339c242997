package capture_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
)

var claimingPod = pod("p", "resourceClaims: [{name: gpu, resourceClaimTemplateName: t}]", "")

func claimTemplate(version, devices string) string {
	return object("resource.k8s.io/"+version, "ResourceClaimTemplate", "t", "spec: {spec: {devices: {"+devices+"}}}")
}

func plannedType(t *testing.T, c *capture.Capture) string {
	t.Helper()
	plan := planner.Provision(c.Snapshot())
	if len(plan.Unschedulable) > 0 {
		return string(plan.Unschedulable[0].Cause.Reason)
	}
	return plan.Launches[0].Choices[0].Type.Name
}

func TestManifestsNeedNotBringTheDriver(t *testing.T) {
	for version, request := range map[string]string{
		"v1": "exactly: {deviceClassName: gpu.nvidia.com, count: 4}", "v1beta2": "exactly: {deviceClassName: gpu.nvidia.com, count: 4}", "v1beta1": "deviceClassName: gpu.nvidia.com, count: 4",
	} {
		c := read(t, append(slices.Clone(poolAndClass), claimingPod, claimTemplate(version, "requests: [{name: r, "+request+"}]"))...)
		notes := strings.Join(c.Notes, "\n")
		if got := plannedType(t, c); got != "g4dn.12xlarge" || !strings.Contains(notes, "no DeviceClass gpu.nvidia.com") || !strings.Contains(notes, "no DaemonSet of the DRA driver") {
			t.Errorf("%s: got %s, with the notes %q", version, got, notes)
		}
	}
}

func TestASavedSnapshotKeepsTheDriverButNotItsSettings(t *testing.T) {
	for selector, want := range map[string]string{"": "g4dn.12xlarge", "team: other": "DriverMissing"} {
		saved := save(t, read(t, append(slices.Clone(poolAndClass), claimingPod,
			claimTemplate("v1", "requests: [{name: r, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}], config: [{opaque: {driver: gpu.nvidia.com, parameters: {key: hunter2}}}]"),
			object("apps/v1", "DaemonSet", "driver", "spec: {template: {spec: {nodeSelector: {"+selector+"}, containers: [{name: gpus, image: dra-driver-nvidia-gpu}]}}}"))...))
		if got := plannedType(t, read(t, saved)); got != want || strings.Contains(saved, "hunter2") {
			t.Errorf("got %s, want %s and no settings", got, want)
		}
	}
}

func TestBadClaimsAreRefused(t *testing.T) {
	for says, devices := range map[string]string{
		"must have either exactly or firstAvailable": "requests: [{name: r}]",
		"count: Invalid value: -1":                   "requests: [{name: r, exactly: {deviceClassName: c, count: -1}}]",
		"deviceClassName: Required":                  "requests: [{name: r, firstAvailable: [{name: a}]}]",
		"Duplicate value":                            "requests: [{name: r, exactly: {deviceClassName: c}}, {name: r, exactly: {deviceClassName: c}}]",
		"needs its domain":                           "requests: [{name: r, exactly: {deviceClassName: c}}], constraints: [{matchAttribute: pcieRoot}]",
		"constraints[0].requests[1]":                 "requests: [{name: r, firstAvailable: [{name: a, deviceClassName: c}]}], constraints: [{requests: [r/a, typo], matchAttribute: a.b/c}]",
		"matchAttribute or distinctAttribute":        "requests: [{name: r, exactly: {deviceClassName: c}}], constraints: [{requests: [r]}]",
	} {
		if _, err := tryRead(capture.Account{}, claimTemplate("v1", devices)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error that says %q", err, says)
		}
	}
}

func TestADumpWithoutSlicesGetsANote(t *testing.T) {
	c := read(t, nodeOne(""), claimingPod, claimTemplate("v1", "requests: [{name: r, exactly: {deviceClassName: gpu.nvidia.com}}]"))
	if !strings.Contains(strings.Join(c.Notes, "\n"), "dump the resourceslices too") {
		t.Errorf("the notes are %q", c.Notes)
	}
	if s := c.Snapshot(); !capture.IsAssumedDriver(s.Daemons[0].Spec) || capture.IsAssumedDriver(s.Pending[0].Spec) {
		t.Error("the assumed driver is not told from the input's pods")
	}
}
