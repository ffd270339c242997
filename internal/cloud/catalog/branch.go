package catalog

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"sync"
)

// branchTable holds the limits that aws/amazon-vpc-resource-controller-k8s
// published, as of Karpenter 1.15.3, since no AWS API tells them. Each line lists
// families, then the limit of each of their sizes.
//
//go:embed branch-interfaces.txt
var branchTable string

// BranchInterfaces returns how many pods with security groups of their own a
// Linux node of the type can run. The VPC resource controller gives none to a
// type that it does not list.
func (t *InstanceType) BranchInterfaces() int { return branchLimits()[t.Name] }

var branchLimits = sync.OnceValue(func() map[string]int {
	limits := map[string]int{}
	for line := range strings.Lines(branchTable) {
		families, sizes, _ := strings.Cut(line, ":")
		for entry := range strings.FieldsSeq(sizes) {
			size, number, _ := strings.Cut(entry, "=")
			limit, err := strconv.Atoi(number)
			if err != nil {
				panic(fmt.Sprintf("branch interfaces of %s: %v", families, err))
			}
			for family := range strings.FieldsSeq(families) {
				limits[family+"."+size] = limit
			}
		}
	}
	return limits
})
