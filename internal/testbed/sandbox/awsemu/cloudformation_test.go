package awsemu

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// The controller is tested under the emulator's policy, and users run it under
// the CloudFormation template's. These tests keep the two the same.

type statement struct {
	Sid, Effect      string
	Action, Resource []string
	Condition        map[string]map[string]json.RawMessage
	// optional is set if a parameter of the stack can leave the statement out.
	optional bool
}

// maxPolicySize is IAM's limit on a managed policy, not counting white space.
const maxPolicySize = 6144

// The longest name that the template accepts.
var longCluster = strings.Repeat("c", 50)

func templateStatements(t *testing.T, region string) []statement {
	t.Helper()
	data, err := os.ReadFile("../../../../deploy/cloudformation.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var template struct {
		Resources map[string]struct {
			Type, Condition string
			Properties      struct {
				PolicyDocument struct {
					Text string `json:"Fn::Sub"`
				}
			}
		}
	}
	if err := yaml.Unmarshal(data, &template); err != nil {
		t.Fatal(err)
	}
	fill := strings.NewReplacer("${ClusterName}", longCluster, "${AWS::Region}", region, "${AWS::Partition}", "aws-us-gov")
	var all []statement
	for name, resource := range template.Resources {
		if resource.Type != "AWS::IAM::ManagedPolicy" {
			continue
		}
		text := fill.Replace(resource.Properties.PolicyDocument.Text)
		if size := len(strings.Join(strings.Fields(text), "")); size > maxPolicySize {
			t.Errorf("%s has %d characters, and IAM takes %d", name, size, maxPolicySize)
		}
		var policy struct{ Statement []statement }
		if err := json.Unmarshal([]byte(text), &policy); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for _, s := range policy.Statement {
			s.optional = resource.Condition != ""
			all = append(all, s)
		}
	}
	return all
}

func TestCloudFormationGrantsTheEmulatorsActions(t *testing.T) {
	// Whether each action is optional. PassRole is checked within other calls.
	want := map[string]bool{"iam:PassRole": false}
	for action, op := range operations {
		want[action] = op.extra
	}
	delete(want, actionIdentity)
	got := map[string]bool{}
	for _, s := range templateStatements(t, "us-east-1") {
		for _, action := range s.Action {
			got[action] = s.optional
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-emulator +template):\n%s", diff)
	}
}

func TestCloudFormationAsksForTheEmulatorsTags(t *testing.T) {
	s := New(ec2.New(ec2.Options{}), Options{Cluster: Cluster{Name: longCluster}})
	const existing, requested = "aws:ResourceTag/", "aws:RequestTag/"
	ownInstance, newInstance := conditions(existing, s.ownedTags()), conditions(requested, s.ownedTags(), s.creationTags())
	ownProfile, newProfile := conditions(existing, s.profileTags()), conditions(requested, s.profileTags(), s.creationTags())
	want := map[string][]string{
		"UseOwnTemplates":       ownInstance,
		"CreateTagged":          newInstance,
		"TagWhileCreating":      newInstance,
		"NameOwnInstances":      ownInstance,
		"TerminateOwnInstances": ownInstance,
		"CreateProfiles":        newProfile,
		"TagOwnProfiles":        slices.Concat(newProfile, ownProfile),
		"ChangeOwnProfiles":     ownProfile,
	}
	got := map[string][]string{}
	for _, statement := range templateStatements(t, s.account.Region()) {
		like := statement.Condition["StringLike"]
		for _, key := range slices.Sorted(maps.Keys(like)) {
			got[statement.Sid] = append(got[statement.Sid], key+"="+strings.Trim(string(like[key]), `"`))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-emulator +template):\n%s", diff)
	}
}

func conditions(prefix string, sets ...ec2.Tags) []string {
	var all []string
	for _, tags := range sets {
		for key, value := range tags {
			all = append(all, prefix+key+"="+value)
		}
	}
	slices.Sort(all)
	return all
}
