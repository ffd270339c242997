package account

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

const (
	amd64 = "amd64"
	arm64 = "arm64"
)

// AddSelected gives an account the security groups, instance profile, placement group
// and images that a class selects, where it lacks them. Any role exists already, as do
// the images of an alias. Subnets and reservations come from the scenario alone.
func AddSelected(account *ec2.Account, class *awsv1.EC2NodeClass) { addSelected(account, class, false) }

// addSelected takes armOnly to mean that the scenario asks for no other architecture.
func addSelected(account *ec2.Account, class *awsv1.EC2NodeClass, armOnly bool) {
	for _, term := range class.Spec.SecurityGroupSelectorTerms {
		if !slices.ContainsFunc(account.SecurityGroups(), func(g ec2.SecurityGroup) bool {
			return cmp.Or(term.ID, g.ID) == g.ID && ec2.Matches(cmp.Or(term.Name, "*"), g.Name) && ec2.HasTags(g.Tags, term.Tags)
		}) {
			account.AddSecurityGroup(ec2.SecurityGroup{ID: term.ID, Name: cmp.Or(ec2.Example(term.Name), class.Name), Tags: ec2.ExampleTags(term.Tags)})
		}
	}
	if name := ptr.Deref(class.Spec.InstanceProfile, ""); name != "" {
		if _, err := account.Profile(name); err != nil {
			account.AddProfile(ec2.InstanceProfile{Name: name, Role: name})
		}
	}
	if selector := class.Spec.PlacementGroupSelector; selector != nil {
		addPlacementGroup(account, selector.ID, cmp.Or(selector.Name, selector.ID))
	}
	// Nothing tells the architecture behind an ID, and classes list one image for each.
	turns := []string{amd64, arm64}
	if armOnly {
		turns = []string{arm64}
	}
	for i, term := range class.Spec.AMISelectorTerms {
		addImages(account, class, term, turns[i%len(turns)])
	}
}

// addPlacementGroup takes the strategy from the name if it can, and else the one that rules out no launch.
func addPlacementGroup(account *ec2.Account, id, name string) {
	if slices.ContainsFunc(account.PlacementGroups(), func(g ec2.PlacementGroup) bool { return g.ID == id || g.Name == name }) {
		return
	}
	group := ec2.PlacementGroup{ID: id, Name: name, Strategy: "partition", Partitions: 2}
	for _, strategy := range []string{"cluster", "spread"} {
		if strings.Contains(name, strategy) {
			group.Strategy, group.Partitions = strategy, 0
		}
	}
	account.AddPlacementGroup(group)
}

// addImages adds one image for a term that names one, of the architecture arch unless
// there is a better hint, and one of each architecture for a search.
func addImages(account *ec2.Account, class *awsv1.EC2NodeClass, term awsv1.AMISelectorTerm, arch string) {
	if term.Alias != "" || hasImage(account, term) {
		return
	}
	image := ec2.Image{
		ID: term.ID, Name: cmp.Or(ec2.Example(term.Name), term.ID, class.Name), Tags: ec2.ExampleTags(term.Tags),
		Family: imageFamily(class), Variant: "gpu", AnyDiskSize: true,
	}
	switch term.Owner {
	case "", "self":
	case "amazon", "aws-marketplace":
		image.Owner, image.OwnerAlias = "602401143452", term.Owner
	default:
		image.Owner = term.Owner
	}
	architectures := []string{amd64, arm64}
	if hinted := hintedArch(class, term); hinted != "" {
		architectures = []string{hinted}
	} else if term.ID != "" || term.SSMParameter != "" {
		architectures = []string{arch}
	}
	for _, image.Arch = range architectures {
		if id := account.AddImage(image).ID; term.SSMParameter != "" {
			account.SetParameter(term.SSMParameter, id)
		}
	}
}

func hasImage(account *ec2.Account, term awsv1.AMISelectorTerm) bool {
	if term.SSMParameter != "" {
		_, err := account.Parameter(term.SSMParameter)
		return err == nil
	}
	return slices.ContainsFunc(account.Images(), func(image ec2.Image) bool {
		return cmp.Or(term.ID, image.ID) == image.ID && ec2.Matches(cmp.Or(term.Name, "*"), image.Name) &&
			ec2.HasTags(image.Tags, term.Tags) && (term.Owner == "" || image.OwnedBy(term.Owner))
	})
}

// hintedArch returns the architecture that the class's status or the term's words give, or "".
func hintedArch(class *awsv1.EC2NodeClass, term awsv1.AMISelectorTerm) string {
	words := term.Name + " " + term.SSMParameter
	for _, known := range class.Status.AMIs {
		for _, r := range known.Requirements {
			if known.ID == term.ID {
				words += strings.Join(r.Values, " ")
			}
		}
	}
	switch {
	case strings.Contains(words, arm64), strings.Contains(words, "aarch64"):
		return arm64
	case strings.Contains(words, amd64), strings.Contains(words, "x86_64"), class.Family().IsWindows():
		return amd64
	default:
		return ""
	}
}

// imageFamily says how the class's images read user data. For the family Custom, the user data itself tells.
func imageFamily(class *awsv1.EC2NodeClass) string {
	var own string
	if class.Family() == awsv1.FamilyCustom {
		own = ptr.Deref(class.Spec.UserData, "")
	}
	switch family := class.Family(); {
	case family.IsWindows(), strings.Contains(own, "<powershell>"):
		return ec2.Windows
	case family == awsv1.FamilyAL2, strings.Contains(own, "bootstrap.sh"):
		return ec2.AL2
	case family == awsv1.FamilyBottlerocket, strings.Contains(own, "[settings"):
		return ec2.Bottlerocket
	default:
		return ec2.AL2023
	}
}
