package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
)

// ownUserData writes a scenario in which one pod needs a node of a class with that user data.
func ownUserData(t *testing.T, family, image, userData, timeline string) string {
	t.Helper()
	return writeFile(t, t.TempDir(), "own.yaml", fmt.Sprintf(`version: 1
manifests:
  - %s
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: own},
     spec: {template: {spec: {requirements: [], nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: own}}}}}
  - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: own}, spec: {role: r, amiFamily: %s, amiSelectorTerms: [%s],
     subnetSelectorTerms: [{tags: {team: shop}}], securityGroupSelectorTerms: [{tags: {team: shop}}], userData: %q}}
timeline: [%s]`, onePod, family, image, userData, timeline))
}

const (
	joinByScript = "#!/bin/bash\n/etc/eks/bootstrap.sh shop\n"
	joinByTOML   = "[settings.kubernetes]\ncluster-name = 'shop'\napi-server = 'https://shop.example.com'\ncluster-certificate = 'Q0E='\n"
	joinByConfig = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n" +
		"spec: {cluster: {name: shop, apiServerEndpoint: 'https://shop.example.com', certificateAuthority: Q0E=, cidr: 10.100.0.0/16}}\n"
)

func TestOwnUserDataMayNameItsOwnCluster(t *testing.T) {
	for name, c := range map[string]struct{ family, userData string }{
		"a script":                 {"Custom", joinByScript},
		"a script with variables":  {"Custom", "#!/bin/bash\nNAME=shop\nexport CA=Q0E=\n/etc/eks/bootstrap.sh ${NAME} --b64-cluster-ca $CA --apiserver-endpoint \"$(cat /url)\"\n"},
		"TOML":                     {"Custom", joinByTOML},
		"a NodeConfig":             {"Custom", joinByConfig},
		"a script before Dovetail": {"AL2", joinByScript},
	} {
		t.Run(name, func(t *testing.T) {
			result := view[record.Result](t, "", "simulate", ownUserData(t, c.family, "{id: ami-1}", c.userData, "wait: {for: 5m}"))
			if result.Running != 1 || result.Launches != 1 {
				t.Errorf("%d pods run after %d launches; pending: %v", result.Running, result.Launches, result.PendingWorkloads)
			}
		})
	}
}

func TestUserDataThatCannotJoinIsTheReasonAndFailsTheRun(t *testing.T) {
	for name, c := range map[string]struct{ image, userData, length, want string }{
		"an unset variable":        {"{id: ami-1}", strings.Replace(joinByScript, "shop", "${CLUSTER_NAME}", 1), "5m", "${CLUSTER_NAME}"},
		"a placeholder":            {"{id: ami-1}", strings.Replace(joinByTOML, "https://shop.example.com", "API_URL", 1), "5m", "API_URL"},
		"a script in TOML's place": {"{alias: bottlerocket@latest}", joinByScript, "5m", "toml"},
		"after the join time-out":  {"{alias: bottlerocket@latest}", joinByScript, "25m", "toml"},
	} {
		t.Run(name, func(t *testing.T) {
			file := ownUserData(t, "Custom", c.image, c.userData, "wait: {until: poolsReady}, wait: {for: "+c.length+"}")
			for _, format := range []string{"table", "json", "html"} {
				got := try(t, "", "simulate", file, "-o", format)
				wantAll(t, got.stdout, "no node ever joined")
				if _, reason, _ := strings.Cut(got.stdout, "default/solo"); got.code == 0 || !strings.Contains(reason, c.want) {
					t.Errorf("-o %s exits with %d, and lacks the reason %q: %.300s", format, got.code, c.want, reason)
				}
			}
		})
	}
	got := try(t, "", "simulate", ownUserData(t, "Custom", "{alias: bottlerocket@latest}", joinByScript, "wait: {until: running}"))
	if _, verdict, _ := strings.Cut(got.stdout, "MISSED"); !strings.Contains(verdict, "toml") {
		t.Errorf("a wait that timed out gives no cause:\n%s", got.stdout)
	}
}

func TestMendedUserDataIsNoLongerBlamed(t *testing.T) {
	timeline := fmt.Sprintf("wait: {for: 1m}, patch: {kind: EC2NodeClass, merge: {spec: {userData: %q}}}, wait: {for: 2h}, apply: [%s], wait: {for: 1m}",
		joinByTOML, strings.NewReplacer("solo", "huge", `"1"`, `"9999"`).Replace(onePod))
	result := view[record.Result](t, "", "simulate", ownUserData(t, "Custom", "{alias: bottlerocket@latest}", joinByScript, timeline))
	if pending := result.PendingWorkloads; result.Running != 1 || len(pending) != 1 || strings.Contains(pending[0].Reason, "join") {
		t.Errorf("%d pods run; pending: %v", result.Running, pending)
	}
}

func TestAScenarioMayExpectThatNoNodeJoins(t *testing.T) {
	file := ownUserData(t, "Custom", "{alias: bottlerocket@latest}", joinByScript, "wait: {for: 1m}, expect: {nodes: 0}")
	wantAll(t, run(t, "", "simulate", file), "no node ever joined", "1 of 1 met")
}
