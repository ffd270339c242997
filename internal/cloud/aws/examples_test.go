package aws_test

import (
	"flag"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

var poolFiles = flag.String("pools", "testdata/pools/*.yaml", "pattern of the files, each with a pool and its class, to launch from")

func TestEachPoolFileLaunchesWithUserDataThatOtherParsersAccept(t *testing.T) {
	files := must(filepath.Glob(*poolFiles))
	if len(files) == 0 {
		t.Fatalf("no file matches %s", *poolFiles)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			input, err := manifest.Read([]string{file}, nil, "")
			if err != nil {
				t.Fatal(err)
			}
			class := manifest.All[*awsv1.EC2NodeClass](input.Objects)[0]
			c := fixtureFor(t, class).cluster([]*awsv1.EC2NodeClass{class}, manifest.All[*karpv1.NodePool](input.Objects))
			check(c.validate(c.ctx, class))
			c.objects.SetPod(newPod("app", "1", ""))
			plan := planner.Provision(c.snapshotAfter(0))
			if len(plan.Launches) != 1 {
				t.Fatalf("%d launches; pending: %+v", len(plan.Launches), plan.Unschedulable)
			}
			_, instance := c.buy(plan.Launches[0])

			text := instance.Template.UserData
			if class.Family() == awsv1.FamilyCustom {
				want(t, "user data", text, *class.Spec.UserData)
				return
			}
			parser := exec.CommandContext(t.Context(), "python3", "testdata/parse_userdata.py", string(class.Family()), clusterName)
			parser.Stdin = strings.NewReader(text)
			if output, err := parser.CombinedOutput(); err != nil {
				t.Errorf("%v: %s\nin:\n%s", err, output, text)
			}
		})
	}
}

// fixtureFor returns an account that has what a class selects, and a version of
// Kubernetes for which its family has images.
func fixtureFor(t *testing.T, class *awsv1.EC2NodeClass) *fixture {
	version := "v1.32.0"
	if class.Family() == awsv1.FamilyWindows2025 {
		version = "v1.35.0"
	}
	r := newAccount(t, func(s *setup) {
		s.provider.Kubernetes = providerOptions(version).Kubernetes
		s.account.Catalog = withTypes(regexp.MustCompile(`^[cmr][5-7][dg]?\.[24]?x?large$`).MatchString)
	})
	must(r.account.AddSubnet(ec2.SubnetSpec{Zone: zoneA, CIDR: "10.1.0.0/20", Tags: class.Spec.SubnetSelectorTerms[0].Tags}))
	r.account.AddSecurityGroup(ec2.SecurityGroup{Tags: class.Spec.SecurityGroupSelectorTerms[0].Tags})
	for _, term := range class.Spec.AMISelectorTerms {
		if term.ID != "" {
			r.account.AddImage(ec2.Image{ID: term.ID})
		}
	}
	r.start()
	r.ready()
	return r
}
