package sim_test

import (
	"bytes"
	"math"
	"strings"
	"testing"
	"time"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim"
)

var savedAt = time.Date(2026, time.March, 7, 18, 0, 0, 0, time.UTC)

// save returns the example pool and some files as they are after a trip through a snapshot.
func save(t *testing.T, files ...string) *capture.Capture {
	t.Helper()
	var file bytes.Buffer
	c, err := capture.Read(capture.Request{Paths: append([]string{"../../../examples/workloads/cluster.yaml"}, files...), Now: savedAt})
	if err == nil {
		err = c.Save(&file)
	}
	if err == nil {
		c, err = capture.Read(capture.Request{Paths: []string{manifest.Stdin}, Stdin: &file})
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestASavedClusterGoesOnFromWhereItWas(t *testing.T) {
	saved := save(t, "testdata/saved-cluster.yaml")
	var first *model.Snapshot
	result := meet(t, loadText(t, `version: 1
timeline:
  - measure: true
  - expect: {running: 7, instances: 3, costPerHour: {min: 0.575, max: 0.577}}
  - {after: 10m, expect: {running: 7, instances: 1, launches: 0, evictions: 5, lostPods: 0, noEvents: [{text: Drifted}]}}
  - scale: {name: web, replicas: 10}
  - scale: {kind: StatefulSet, name: db, replicas: 1}
expect: {within: 2m, running: 13, launches: {min: 1}, noLeaks: true}`), sim.Options{From: saved, Planner: planner.Entrypoints{Provision: func(s *model.Snapshot) model.ProvisionPlan {
		if first == nil && len(s.Nodes) > 0 {
			first = s
		}
		return planner.Provision(s)
	}}})
	if first.Now.Sub(savedAt).Abs() > time.Second {
		t.Errorf("the run began at %v", first.Now)
	}
	if kept := result.Lifetimes[2]; kept.Node != "node-2" || kept.Removed != nil {
		t.Errorf("the node with the protected pod ended as %+v", kept)
	}
}

func TestASavedClustersPendingPodsCostWhatThePlanSays(t *testing.T) {
	saved := save(t, "testdata/shared-pool.yaml", "../../../examples/workloads/night.yaml")
	s, err := sim.LeftAlone("saved", 3*time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	// The pool has no type for the other 7 pods.
	result, planned := meet(t, s, sim.Options{From: saved}), planner.Provision(saved.Snapshot()).Cost
	if result.Running != 7 || math.Abs(result.CostPerHour/planned-1) > 0.01 {
		t.Errorf("%d pods run at $%.3f/h, and the plan is for 7 at $%.3f/h", result.Running, result.CostPerHour, planned)
	}
}

// A snapshot has no images, by which nodes know their drivers and device plugins.
func TestASavedClustersNewNodesShowTheirGPUs(t *testing.T) {
	const workloads = "../../../examples/workloads/"
	saved := save(t, workloads+"dra-drivers.yaml", workloads+"gpu-claims.yaml", "testdata/saved-gpu-pods.yaml")
	meet(t, loadText(t, "version: 1\ntimeline: [wait: {for: 10m}]\nexpect: {running: 2, launches: 2, instanceTypes: [g6.xlarge, g4dn.xlarge]}"), sim.Options{From: saved})
}

func TestASavedClusterWithoutSubnetsIsRefused(t *testing.T) {
	saved := save(t)
	saved.Inventory.Subnets = nil
	if _, err := sim.Run(t.Context(), loadText(t, "version: 1"), sim.Options{From: saved}); err == nil || !strings.Contains(err.Error(), "has a subnet") {
		t.Errorf("got %v", err)
	}
}

func TestASavedClustersExpressionsNeedNoGate(t *testing.T) {
	saved := save(t, "testdata/saved-cluster.yaml")
	for _, class := range manifest.All[*awsv1.EC2NodeClass](saved.Objects) {
		class.Spec.Kubelet = &awsv1.KubeletConfiguration{MaxPodsExpression: "min(110, max_pods)"}
	}
	meet(t, loadText(t, `version: 1
timeline: [scale: {name: web, replicas: 30}]
expect: {within: 3m, pending: 0, launches: {min: 1}}`), sim.Options{From: saved})
}
