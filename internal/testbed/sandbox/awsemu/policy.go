package awsemu

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// A Policy amends Karpenter's standard IAM policy, which is its zero value.
type Policy struct {
	// Grant and Deny hold patterns such as "ec2:Describe*". A grant has no
	// conditions, and a denial wins over everything.
	Grant, Deny []string
	// ReadOnly denies every action that changes something, dry runs and the
	// receipt of messages included.
	ReadOnly bool
	// NodeRoles lists the roles that may be passed to EC2. None means any.
	NodeRoles []string
	// InstanceTypes and Subnets list what may be launched, and where. None means any.
	InstanceTypes, Subnets []string
}

// SetPolicy replaces the policy.
func (s *Server) SetPolicy(policy Policy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.policy = policy
}

func (s *Server) currentPolicy() Policy {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.policy
}

// authorize returns a denial, or another AWS error met while checking a condition.
func (s *Server) authorize(req *request, op operation) error {
	policy := s.currentPolicy()
	var reason error
	switch {
	case req.Action == actionIdentity:
	case matchesAction(policy.Deny, req.Action):
		reason = errors.New("it is denied explicitly")
	case policy.ReadOnly && (op.mutates || req.Action == "sqs:ReceiveMessage"):
		reason = errors.New("the policy is read-only")
	case matchesAction(policy.Grant, req.Action):
	case op.serve == nil || op.extra:
		reason = errors.New("no identity-based policy allows it")
	case req.protocol == ec2Query && req.region != s.account.Region():
		reason = fmt.Errorf("it is not allowed in region %s", req.region)
	case op.condition != nil:
		reason = op.condition(s, req)
	}
	if reason == nil || ec2.Code(reason) != "" {
		return reason
	}
	return ec2.Errorf(codeDenied, "User: %s is not authorized to perform: %s because %v.", s.caller(), req.Action, reason)
}

func (s *Server) caller() string { return s.arn("sts", "assumed-role/controller/sandbox") }

const (
	anyValue   = "*"
	clusterTag = "eks:eks-cluster-name"
)

// requireTags checks tags against the keys and values that a condition wants.
func requireTags(what string, tags ec2.Tags, wanted ...ec2.Tags) error {
	for _, want := range wanted {
		for _, key := range slices.Sorted(maps.Keys(want)) {
			if got, ok := tags[key]; !ok || want[key] != anyValue && got != want[key] {
				return fmt.Errorf("the %s lacks the tag %s=%s", what, key, want[key])
			}
		}
	}
	return nil
}

func (s *Server) ownedTags() ec2.Tags {
	return ec2.Tags{"kubernetes.io/cluster/" + s.opts.Cluster.Name: "owned", "karpenter.sh/nodepool": anyValue}
}

func (s *Server) profileTags() ec2.Tags {
	return ec2.Tags{
		"kubernetes.io/cluster/" + s.opts.Cluster.Name: "owned",
		"topology.kubernetes.io/region":                s.account.Region(),
		"karpenter.k8s.aws/ec2nodeclass":               anyValue,
	}
}

func (s *Server) creationTags() ec2.Tags { return ec2.Tags{clusterTag: s.opts.Cluster.Name} }

func (s *Server) mayCreate(kind string, tags ec2.Tags) error {
	return requireTags("new "+kind, tags, s.ownedTags(), s.creationTags())
}

func (s *Server) mayCreateTemplate(req *request) error {
	return s.mayCreate("launch-template", req.params.tagSpecifications()["launch-template"])
}

func (s *Server) mayDeleteTemplate(req *request) error {
	template, err := s.template(req.params.templateRef())
	if err != nil {
		return err
	}
	return requireTags("launch template", template.Tags, s.ownedTags())
}

func (s *Server) mayCreateFleet(req *request) error {
	if matchesAction(s.currentPolicy().Deny, "ec2:RunInstances") {
		return errors.New("a fleet needs ec2:RunInstances, which is denied explicitly")
	}
	if err := s.mayCreate("fleet", req.params.tagSpecifications()["fleet"]); err != nil {
		return err
	}
	spot := req.params.text("TargetCapacitySpecification.DefaultTargetCapacityType") == ec2.Spot
	for _, config := range req.params.list("LaunchTemplateConfigs") {
		if err := s.mayLaunch(req, config.at("LaunchTemplateSpecification").templateRef(), spot); err != nil {
			return err
		}
	}
	return nil
}

// mayRun applies the conditions on one launch. A denial names the resource.
func (s *Server) mayRun(instanceType, subnet string) error {
	var resource string
	switch policy := s.currentPolicy(); {
	case policy.InstanceTypes != nil && !slices.Contains(policy.InstanceTypes, instanceType):
		resource = "instance/*"
	case policy.Subnets != nil && !slices.Contains(policy.Subnets, subnet):
		resource = "subnet/" + subnet
	default:
		return nil
	}
	return ec2.Errorf(codeDenied, "User: %s is not authorized to perform: ec2:RunInstances on resource: %s with an explicit deny in a service control policy.",
		s.caller(), s.arn("ec2", resource))
}

func (s *Server) mayRunInstances(req *request) error {
	if err := s.mayRun(req.params.text("InstanceType"), runSubnet(req)); err != nil {
		return err
	}
	return s.mayLaunch(req, req.params.at("LaunchTemplate").templateRef(), runsSpot(req))
}

// mayLaunch checks the template, and the tags that each new resource gets from
// the template and the request together.
func (s *Server) mayLaunch(req *request, ref ec2.TemplateRef, spot bool) error {
	template, err := s.template(ref)
	if err != nil {
		return err
	}
	if err := requireTags("launch template", template.Tags, s.ownedTags()); err != nil {
		return err
	}
	kinds := []string{"instance", "volume", "network-interface"}
	if spot {
		kinds = append(kinds, "spot-instances-request")
	}
	requested := req.params.tagSpecifications()
	for _, kind := range kinds {
		tags := ec2.Tags{}
		maps.Copy(tags, template.Data.Tags[kind])
		maps.Copy(tags, requested[kind])
		if err := s.mayCreate(kind, tags); err != nil {
			return err
		}
	}
	if profile, err := s.account.Profile(template.Data.InstanceProfile); err == nil && profile.Role != "" {
		return s.mayPassRole(profile.Role)
	}
	return nil
}

func (s *Server) mayPassRole(role string) error {
	policy := s.currentPolicy()
	if matchesAction(policy.Deny, "iam:PassRole") || len(policy.NodeRoles) > 0 && !slices.Contains(policy.NodeRoles, role) {
		return fmt.Errorf("iam:PassRole is not allowed for role %s", role)
	}
	return nil
}

func (s *Server) mayCreateTags(req *request) error {
	tags := req.params.tags("Tag")
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if key != "Name" && key != "karpenter.sh/nodeclaim" && (key != clusterTag || tags[key] != s.opts.Cluster.Name) {
			return fmt.Errorf("the tag %s=%s may not be set after creation", key, tags[key])
		}
	}
	return s.ownsInstances(req.params.texts("ResourceId"))
}

// mayTerminate denies an instance that EC2 has forgotten, since it has no tags to go by.
func (s *Server) mayTerminate(req *request) error {
	ids := req.params.texts("InstanceId")
	for _, id := range ids {
		i, err := s.account.Instance(id)
		if ec2.Code(err) == ec2.CodeInstanceNotFound || !i.ListedAt(req.Time) {
			return fmt.Errorf("the instance %s has no tags", id)
		}
	}
	return s.ownsInstances(ids)
}

func (s *Server) ownsInstances(ids []string) error {
	for _, id := range ids {
		if !strings.HasPrefix(id, "i-") {
			return fmt.Errorf("%s is not an instance", id)
		}
		instance, err := s.account.Instance(id)
		if err != nil {
			return err
		}
		if err := requireTags("instance "+id, instance.Tags, s.ownedTags()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) mayCreateProfile(req *request) error {
	return requireTags("request", req.params.tags("Tags.member"), s.profileTags(), s.creationTags())
}

func (s *Server) mayChangeProfile(req *request) error {
	profile, err := s.account.Profile(profileName(req))
	if err != nil {
		return err
	}
	return requireTags("instance profile", profile.Tags, s.profileTags())
}

func (s *Server) mayTagProfile(req *request) error {
	if err := s.mayChangeProfile(req); err != nil {
		return err
	}
	return s.mayCreateProfile(req)
}

func (s *Server) mayAddRole(req *request) error {
	if err := s.mayChangeProfile(req); err != nil {
		return err
	}
	return s.mayPassRole(req.params.text("RoleName"))
}

func (s *Server) mayGetParameter(req *request) error {
	if input, err := decode[struct{ Name string }](req); err != nil || !strings.HasPrefix(input.Name, "/aws/service/") {
		return fmt.Errorf("parameter %q is not under /aws/service/", input.Name)
	}
	return nil
}

func (s *Server) mayUseQueue(req *request) error {
	if input, err := decode[struct{ QueueURL string }](req); err != nil || !strings.HasSuffix(input.QueueURL, s.queuePath()) {
		return fmt.Errorf("%q is not the interruption queue", input.QueueURL)
	}
	return nil
}

func (s *Server) mayReadCluster(req *request) error {
	if req.resource != s.opts.Cluster.Name && req.resource != s.clusterARN() {
		return fmt.Errorf("%q is another cluster", req.resource)
	}
	return nil
}
