package snapshot

import (
	"strings"

	utilversion "k8s.io/apimachinery/pkg/util/version"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	tagDiscovery     = "kubernetes.io/role/cni"
	tagClusterPrefix = "cni.networking.k8s.aws/cluster/"
)

// The VPC CNI releases that brought subnet discovery, and the means to exclude a subnet from it.
var (
	discoverySince = utilversion.MajorMinor(1, 18)
	exclusionSince = utilversion.MajorMinor(1, 22)
)

// discoveryRules say how the cluster's VPC CNI reads a subnet's tags.
type discoveryRules struct {
	// keyOnly reports that the tag includes a subnet whatever its value.
	keyOnly bool
	// cluster is the name that aws-node matches with cluster tags. Without one it ignores them.
	cluster string
}

func (s *Store) discoveryRules() discoveryRules {
	container := awsNodeContainer(s.awsNodeSpec())
	if container == nil {
		return discoveryRules{}
	}
	env := s.environmentOf(container)
	return discoveryRules{keyOnly: olderThan(exclusionSince, container, env), cluster: env["CLUSTER_NAME"]}
}

func (r discoveryRules) of(tags map[string]string) model.Discovery {
	value, tagged := tags[tagDiscovery]
	switch {
	case tagged && r.keyOnly:
		return model.ForWholeZone
	case value == "":
		return model.ForOwnNodes
	case value == "0", r.forOtherClusters(tags):
		return model.ForNoPods
	default:
		return model.ForWholeZone
	}
}

func (r discoveryRules) forOtherClusters(tags map[string]string) bool {
	if _, ours := tags[tagClusterPrefix+r.cluster]; ours || r.cluster == "" {
		return false
	}
	for key := range tags {
		if strings.HasPrefix(key, tagClusterPrefix) {
			return true
		}
	}
	return false
}
