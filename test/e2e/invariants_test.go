package e2e

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox"
)

// Each pool's limit and budget in testdata/setups/before-faults.yaml.
const (
	vcpuLimit  = 32
	nodeBudget = 2
)

const (
	claimTag = "karpenter.sh/nodeclaim"
	// poolKey is both a label of nodes and a tag of instances.
	poolKey = "karpenter.sh/nodepool"
)

// takeoverTime is ample for a standby to get the lease and take a step.
const takeoverTime = 30 * time.Second

// checkLimitAndBudget allows for the order of an operation's writes. It launches a replacement
// before it taints the old node, and the leader may end between the two. A cancelled operation
// deletes its replacement first, to keep the limit, and removes its taints just after.
func checkLimitAndBudget(t *testing.T, box *sandbox.Sandbox, pool string) {
	t.Helper()
	vcpus, disrupted := usage(t, box, pool)
	if len(disrupted) > nodeBudget {
		time.Sleep(time.Second)
		if vcpus, disrupted = usage(t, box, pool); len(disrupted) > nodeBudget {
			t.Errorf("%s: %v are being disrupted, and the budget is %d", time.Now().Format(time.TimeOnly), disrupted, nodeBudget)
		}
	}
	for began := time.Now(); vcpus > vcpuLimit && time.Since(began) < takeoverTime; {
		time.Sleep(time.Second)
		vcpus, _ = usage(t, box, pool)
	}
	if vcpus > vcpuLimit {
		t.Errorf("%s: the pool %s has %d vCPUs, and a limit of %d", time.Now().Format(time.TimeOnly), pool, vcpus, vcpuLimit)
	}
}

// usage reads from the API server, since caches lag after its restart.
func usage(t *testing.T, box *sandbox.Sandbox, pool string) (vcpus int, disrupted []string) {
	t.Helper()
	before := box.Account.Instances()
	inPool := metav1.ListOptions{LabelSelector: poolKey + "=" + pool}
	nodes, err := box.Cluster.Client.CoreV1().Nodes().List(t.Context(), inPool)
	must(t, err)
	claims, err := box.Cluster.Dynamic.Resource(nodeClaims).List(t.Context(), inPool)
	must(t, err)

	// A node that is being replaced or deleted does not count against the limit.
	leaving := map[string]bool{}
	for i := range nodes.Items {
		node := &nodes.Items[i]
		leaving[node.Spec.ProviderID] = isDisrupted(node)
		if isDisrupted(node) && node.Labels["karpenter.sh/initialized"] == "true" && stillRuns(box, node.Spec.ProviderID) {
			disrupted = append(disrupted, node.Name)
		}
	}
	for _, claim := range claims.Items {
		leaving[claim.GetName()] = claim.GetDeletionTimestamp() != nil
	}
	for _, in := range before {
		if in.Tags[poolKey] == pool && !leaving[in.ProviderID()] && !leaving[in.Tags[claimTag]] && stillRuns(box, in.ProviderID()) {
			vcpus += in.Type.VCPUs
		}
	}
	return vcpus, disrupted
}

func stillRuns(box *sandbox.Sandbox, providerID string) bool {
	for _, in := range box.Account.Instances() {
		if in.ProviderID() == providerID {
			return in.Alive()
		}
	}
	return false
}

func checkOneInstancePerClaim(t *testing.T, box *sandbox.Sandbox) {
	t.Helper()
	launched := map[string]string{}
	for _, in := range box.Account.History() {
		claim := in.Tags[claimTag]
		if earlier, ok := launched[claim]; ok {
			t.Errorf("claim %q got both %s and %s", claim, earlier, in.ID)
		}
		launched[claim] = in.ID
	}
}

const (
	leaderMetric    = "leader_election_master_status"
	goroutineMetric = "go_goroutines"
	// heapMetric follows the live heap, and not the garbage since the last collection.
	heapMetric = "go_memstats_next_gc_bytes"
)

// growth holds samples of the leader's heap and goroutines.
type growth struct{ heap, goroutines []float64 }

func (g *growth) sample(t *testing.T, replicas []*sandbox.Controller) {
	t.Helper()
	for _, replica := range replicas {
		if m := scrape(replica); m.sum(leaderMetric) == 1 {
			if m.sum(heapMetric) == 0 || m.sum(goroutineMetric) == 0 {
				t.Fatalf("the controller serves no %s or %s", heapMetric, goroutineMetric)
			}
			g.heap, g.goroutines = append(g.heap, m.sum(heapMetric)/(1<<20)), append(g.goroutines, m.sum(goroutineMetric))
		}
	}
}

// check compares the medians of the first and last quarters. A run of under a
// few minutes is all warming up, and is not judged.
func (g *growth) check(t *testing.T) {
	t.Helper()
	const fewestSamples, mostGrowth = 40, 1.25
	if len(g.heap) < fewestSamples {
		t.Logf("%d samples are too few to judge memory by; make soak takes enough", len(g.heap))
		return
	}
	for name, samples := range map[string][]float64{"heap goal in MiB": g.heap, "goroutines": g.goroutines} {
		var medians []float64
		for quarter := range slices.Chunk(samples, (len(samples)+3)/4) {
			medians = append(medians, slices.Sorted(slices.Values(quarter))[len(quarter)/2])
		}
		t.Logf("%s, by quarter of %d samples: %.1f", name, len(samples), medians)
		if medians[len(medians)-1] > mostGrowth*medians[0] {
			t.Errorf("%s grew from %.1f to %.1f", name, medians[0], medians[len(medians)-1])
		}
	}
}
