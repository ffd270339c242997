package capture_test

import (
	"slices"
	"testing"
)

func TestAPDBWithoutAStatusAllowsWhatItsBoundPodsWould(t *testing.T) {
	const web = ", labels: {app: web}"
	cluster := slices.Concat(poolAndClass, []string{
		nodeOne(""),
		pod("a"+web, "nodeName: one", ""), pod("b"+web, "nodeName: one", ""), pod("c"+web, "nodeName: one", ""),
		pod("pending"+web, "", ""), pod("finished"+web, "nodeName: one", "phase: Succeeded"),
		pod("other-app", "nodeName: one", ""), pod("other-namespace, namespace: shop"+web, "nodeName: one", ""),
	})
	for _, c := range []struct {
		spec, status string
		allowed      int
		never        bool
		messages     []string
	}{
		{spec: "minAvailable: 1", allowed: 2},
		{spec: "minAvailable: 3", never: true},
		{spec: "minAvailable: 9", never: true},
		{spec: "minAvailable: 50%", allowed: 1},
		{spec: "maxUnavailable: 1", allowed: 1},
		{spec: "maxUnavailable: 9", allowed: 3},
		{spec: "maxUnavailable: 50%", allowed: 2},
		{spec: "maxUnavailable: 0", never: true},
		{spec: "maxUnavailable: 2", status: "observedGeneration: 1, expectedPods: 3, desiredHealthy: 1, disruptionsAllowed: 0"},
		{spec: "maxUnavailable: some", messages: []string{"so it allows no eviction"}},
	} {
		t.Run(c.spec, func(t *testing.T) {
			pdb := object("policy/v1", "PodDisruptionBudget", "web", "spec: {selector: {matchLabels: {app: web}}, "+c.spec+"}, status: {"+c.status+"}")
			captured := read(t, append(slices.Clone(cluster), pdb)...)
			if got := captured.Snapshot().PDBs[0]; got.Allowed != c.allowed || got.NeverAllows != c.never {
				t.Errorf("it allows %d (never: %t), want %d (%t)", got.Allowed, got.NeverAllows, c.allowed, c.never)
			}
			wantMessages(t, captured, c.messages...)
		})
	}
}

func TestAPDBWithoutAStatusCountsItsHealthyPods(t *testing.T) {
	for _, c := range []struct {
		spec, otherPod string
		allowed        int
		needsSpare     bool
	}{
		{spec: "minAvailable: 1", needsSpare: true},
		{spec: "minAvailable: 100%", needsSpare: true},
		{spec: "minAvailable: 2"},
		{spec: "minAvailable: 1", otherPod: releasedPod, allowed: 1},
		{spec: "minAvailable: 100%", otherPod: releasedPod, allowed: 1},
	} {
		pdb := object("policy/v1", "PodDisruptionBudget", "web", "spec: {selector: {matchLabels: {app: web}}, "+c.spec+"}")
		if got := onNodeOne(t, webPod("a", "nodeName: one"), c.otherPod, pdb).Snapshot().PDBs[0]; got.Allowed != c.allowed || got.OneShort != c.needsSpare {
			t.Errorf("%+v: it allows %d (needs a spare: %t)", c, got.Allowed, got.OneShort)
		}
	}
}
