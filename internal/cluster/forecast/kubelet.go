package forecast

import (
	"cmp"
	"maps"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/kubeletconfig"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// CheckKubelet says why no node can be launched with a class's kubelet settings, or returns nil.
// As with Karpenter, each expression must work for every type in the catalogue, wanted or not.
func CheckKubelet(cat *catalog.Catalog, class *awsv1.EC2NodeClass, opts Options, expressionsAllowed bool) *cloud.Unusable {
	if fault := kubeletconfig.Check(class, expressionsAllowed); fault != nil {
		return fault
	}
	sizes := newSizer(class, opts)
	for i := range cat.Types {
		if _, fault := sizes.evaluate(&cat.Types[i]); fault != nil {
			return fault
		}
	}
	return nil
}

// evaluated holds the kubelet settings that differ by type.
type evaluated struct {
	pods int
	kubeletconfig.Reserved
}

// evaluate leaves the default in the place of an expression that fails. In maxPods the
// variable max_pods is the default limit, and in a reservation the limit that results.
func (s *sizer) evaluate(t *catalog.InstanceType) (evaluated, *cloud.Unusable) {
	kubelet := evaluated{pods: s.pods(t, s.kubelet.MaxPods)}
	if s.badExpression != nil {
		return kubelet, s.badExpression
	}
	maxPods, fault := s.expressions.MaxPods(t, kubelet.pods)
	if fault != nil {
		return kubelet, fault
	}
	kubelet.pods = s.pods(t, cmp.Or(maxPods, s.kubelet.MaxPods))
	kubelet.Reserved, fault = s.expressions.Reserved(t, kubelet.pods)
	return kubelet, fault
}

// withResults adds the results of expressions to the amounts that a class states.
func withResults(stated model.Resources, results map[string]string) model.Resources {
	if len(results) == 0 {
		return stated
	}
	all := reservation(results)
	maps.Copy(all, stated)
	return all
}

// hasReservedCPUs reports whether a type has the CPUs that the class reserves by number.
// A kubelet does not start otherwise.
func (s *sizer) hasReservedCPUs(t *catalog.InstanceType) bool {
	return len(s.reservedCPUs) == 0 || s.reservedCPUs[len(s.reservedCPUs)-1] < t.VCPUs
}
