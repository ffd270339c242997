package doctor

import (
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/english"
)

// passedOn lists the keys of settings.kubernetes that Karpenter gives to a node. It drops all others.
var passedOn = strings.Fields(`
	allowed-unsafe-sysctls api-server cloud-provider cluster-certificate cluster-dns-ip cluster-domain cluster-name
	container-log-max-files container-log-max-size container-log-max-workers container-log-monitor-interval
	cpu-cfs-quota-enforced cpu-manager-policy cpu-manager-policy-options cpu-manager-reconcile-period credential-providers
	device-ownership-from-security-context event-burst event-qps eviction-hard eviction-max-pod-grace-period eviction-soft
	eviction-soft-grace-period hostname-override-source ids-per-pod image-gc-high-threshold-percent
	image-gc-low-threshold-percent kube-api-burst kube-api-qps kube-reserved log-level max-pods memory-manager-policy
	memory-manager-reserved-memory node-labels node-taints pod-pids-limit registry-burst registry-qps seccomp-default server-tls-bootstrap shutdown-grace-period
	shutdown-grace-period-for-critical-pods single-process-oom-kill static-pods system-reserved topology-manager-policy
	topology-manager-policy-options topology-manager-scope`)

// newlyAppliedSettings finds Bottlerocket settings that have had no effect so far.
// One that the image does not know keeps its nodes from booting.
func newlyAppliedSettings(class *awsv1.EC2NodeClass) (f findings) {
	var data struct {
		Settings struct{ Kubernetes map[string]any }
	}
	if class.Family() != awsv1.FamilyBottlerocket || class.Spec.UserData == nil || toml.Unmarshal([]byte(*class.Spec.UserData), &data) != nil {
		return nil
	}
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(data.Settings.Kubernetes)), func(key string) bool { return slices.Contains(passedOn, key) })
	if len(keys) > 0 {
		f.add(Warning, "EC2NodeClass %s: Karpenter drops %s from settings.kubernetes, and Dovetail passes %s on; "+
			"remove any setting that the image does not know, or its nodes will not boot", class.Name, some(keys), english.Agree(len(keys), "it", "them"))
	}
	return f
}
