package awsemu

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/profile"
)

func (s *Server) clusterARN() string { return s.arn("eks", "cluster/"+s.opts.Cluster.Name) }

func (s *Server) describeCluster(req *request) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.opts.Cluster
	if req.resource != c.Name {
		return "", ec2.Errorf("ResourceNotFoundException", "No cluster found for name: %s.", req.resource)
	}
	network := object{"ipFamily": "ipv4", "serviceIpv4Cidr": c.ServiceCIDR}
	if strings.Contains(c.ServiceCIDR, ":") {
		network = object{"ipFamily": "ipv6", "serviceIpv6Cidr": c.ServiceCIDR}
	}
	cluster := object{
		"name": c.Name, "arn": s.clusterARN(), "status": "ACTIVE", "version": c.Version, "endpoint": c.Endpoint,
		"certificateAuthority": object{"data": c.CA}, "kubernetesNetworkConfig": network, "resourcesVpcConfig": object{"vpcId": ec2.VPC},
	}
	if c.Scoring != nil {
		cluster["kubeSchedulerConfig"] = object{"nodeResourcesFit": object{"scoringStrategy": c.Scoring}}
	}
	return marshal(object{"cluster": cluster})
}

// SetScoring changes the scheduler's strategy that EKS reports.
func (s *Server) SetScoring(strategy *profile.ScoringStrategy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opts.Cluster.Scoring = strategy
}

// SetZonalShift shifts the cluster away from a zone until a time. A past time ends the shift.
func (s *Server) SetZonalShift(zone string, until time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shifts[zone] = until
}

func (s *Server) getManagedResource(req *request) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	shifts := []object{}
	for _, zone := range slices.Sorted(maps.Keys(s.shifts)) {
		if until := s.shifts[zone]; until.After(req.Time) {
			shifts = append(shifts, object{
				"zonalShiftId": "shift-" + zone, "resourceIdentifier": s.clusterARN(), "appliedStatus": "APPLIED",
				"awayFrom": ec2.ZoneID(zone), "expiryTime": until.Unix(),
			})
		}
	}
	return marshal(object{"arn": s.clusterARN(), "name": s.opts.Cluster.Name, "appliedWeights": object{}, "zonalShifts": shifts})
}

func (s *Server) getParameter(req *request) (string, error) {
	input, err := decode[struct{ Name string }](req)
	if err != nil {
		return "", err
	}
	content, err := s.account.Parameter(input.Name)
	if err != nil {
		return "", err
	}
	return marshal(object{"Parameter": object{"Name": input.Name, "Type": "String", "DataType": "text", "Value": content, "Version": 1}})
}
