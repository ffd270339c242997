package awsemu

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func profileName(req *request) string { return req.params.text("InstanceProfileName") }

func (s *Server) getProfile(req *request) (string, error) {
	p, err := s.account.Profile(profileName(req))
	return element("InstanceProfile", s.renderProfile(p)), err
}

func (s *Server) createProfile(req *request) (string, error) {
	p, err := s.account.CreateProfile(profileName(req), req.params.text("Path"), req.params.tags("Tags.member"))
	return element("InstanceProfile", s.renderProfile(p)), err
}

func (s *Server) tagProfile(req *request) (string, error) {
	return "", s.account.TagProfile(profileName(req), req.params.tags("Tags.member"))
}

func (s *Server) addRole(req *request) (string, error) {
	role := req.params.text("RoleName")
	if role == "" || strings.Contains(role, "/") {
		return "", ec2.Errorf("ValidationError", "%q is not a role's name.", role)
	}
	return "", s.account.AddRole(profileName(req), role)
}

func (s *Server) removeRole(req *request) (string, error) {
	return "", s.account.RemoveRole(profileName(req), req.params.text("RoleName"))
}

func (s *Server) deleteProfile(req *request) (string, error) {
	return "", s.account.DeleteProfile(profileName(req))
}

func (s *Server) listProfiles(req *request) (string, error) {
	page := pageRequest{req.params.text("Marker"), cmp.Or(req.params.number("MaxItems"), 100)}
	found, next, err := paginate(s, req, page, s.account.Profiles(),
		func(p ec2.InstanceProfile) string { return p.Name },
		func(p ec2.InstanceProfile) bool { return strings.HasPrefix(p.Path, req.params.text("PathPrefix")) })
	members := make([]string, len(found))
	for i, p := range found {
		p.Tags = nil // IAM's lists leave tags out.
		members[i] = element("member", s.renderProfile(p))
	}
	return element("InstanceProfiles", members...) + value("IsTruncated", next != "") + text("Marker", next), err
}

func (s *Server) renderProfile(p ec2.InstanceProfile) string {
	var tags []string
	for _, key := range slices.Sorted(maps.Keys(p.Tags)) {
		tags = append(tags, element("member", text("Key", key), element("Value", escape(p.Tags[key]))))
	}
	role := element("member", text("RoleName", p.Role), text("Path", "/"), text("Arn", s.arn("iam", "role/"+p.Role)))
	return text("InstanceProfileName", p.Name) + text("Path", p.Path) + text("Arn", s.arn("iam", "instance-profile"+p.Path+p.Name)) +
		timestamp("CreateDate", p.Created) + element("Roles", when(p.Role != "", role)) + when(tags != nil, element("Tags", tags...))
}

func (s *Server) getIdentity(*request) (string, error) {
	return text("Account", ec2.AccountID) + text("Arn", s.caller()) + text("UserId", "AROAEXAMPLE:sandbox"), nil
}
