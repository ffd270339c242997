package validation

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

var (
	poolCRD    = validatorOf("karpenter.sh_nodepools.yaml")
	claimCRD   = validatorOf("karpenter.sh_nodeclaims.yaml")
	overlayCRD = validatorOf("karpenter.sh_nodeoverlays.yaml")
	classCRD   = validatorOf("karpenter.k8s.aws_ec2nodeclasses.yaml")
)

func validatePool(pool *karpv1.NodePool) error {
	if group := pool.Spec.Template.Spec.NodeClassRef.Group; strings.Contains(group, "/") {
		return field.Invalid(specPath.Child("template", "spec", "nodeClassRef", "group"), group, "want a group with no version, such as "+awsv1.Group)
	}
	if pool.Spec.Replicas != nil && *pool.Spec.Replicas > MaxPods {
		return field.Invalid(specPath.Child("replicas"), *pool.Spec.Replicas, fmt.Sprintf("the limit is %d", MaxPods))
	}
	if pool.Spec.Template.Spec.Requirements == nil {
		pool = pool.DeepCopy()
		pool.Spec.Template.Spec.Requirements = []karpv1.Requirement{}
	}
	return errors.Join(poolCRD().faults(pool)...)
}

// findsResources matches the faults of fields that only find things in an AWS account.
var findsResources = regexp.MustCompile(`^spec\.(\w+SelectorTerms|placementGroupSelector|role|instanceProfile)\b`)

// validateClass accepts a class whose role and selectors are missing, or
// hold placeholders such as ${AMI_ID}: with no account, nothing reads them. An
// alias is read, since it names the nodes' operating system.
func validateClass(class *awsv1.EC2NodeClass) (tolerated []string, err error) {
	whole := class.DeepCopy()
	if whole.Spec.Role == "" && whole.Spec.InstanceProfile == nil {
		whole.Spec.Role = "assumed"
	}
	if len(whole.Spec.AMISelectorTerms) == 0 {
		whole.Spec.AMIFamily, whole.Spec.AMISelectorTerms = "", []awsv1.AMISelectorTerm{{Alias: "al2023@latest"}}
	}
	var faults []error
	for _, fault := range slices.Concat(classCRD().schemaFaults(class), classCRD().ruleFaults(whole)) {
		if text := fault.Error(); findsResources.MatchString(text) && !strings.Contains(text, "].alias: ") {
			tolerated = append(tolerated, "a cluster would refuse it: "+text)
		} else {
			faults = append(faults, fault)
		}
	}
	return tolerated, errors.Join(faults...)
}
