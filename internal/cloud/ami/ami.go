// Package ami knows where AWS publishes the images of an alias, and which of
// several images a node boots. It does no I/O.
//
// The choice is Karpenter's, since any other would make a fleet drift when it
// changes hands.
package ami

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

// Hardware is what an image has drivers for.
type Hardware string

// Kinds of hardware. The zero value stands for any.
const (
	Standard Hardware = "standard"
	GPU      Hardware = "gpu"
	Neuron   Hardware = "neuron"
)

// A Kind is the set of instance types that an image suits.
type Kind struct {
	// Arch is amd64 or arm64.
	Arch         string
	Hardware     Hardware
	WindowsBuild string
}

func (k Kind) String() string { return k.Arch + "-" + cmp.Or(string(k.Hardware), "any") }

// Requirements returns what holds of the labels of those types.
func (k Kind) Requirements() []corev1.NodeSelectorRequirement {
	var list []corev1.NodeSelectorRequirement
	require := func(key string, operator corev1.NodeSelectorOperator, values ...string) {
		list = append(list, corev1.NodeSelectorRequirement{Key: key, Operator: operator, Values: values})
	}
	require(corev1.LabelArchStable, corev1.NodeSelectorOpIn, k.Arch)
	switch k.Hardware {
	case Standard:
		require(awsv1.LabelInstanceGPUCount, corev1.NodeSelectorOpDoesNotExist)
		require(awsv1.LabelInstanceAcceleratorCount, corev1.NodeSelectorOpDoesNotExist)
	case GPU:
		require(awsv1.LabelInstanceGPUCount, corev1.NodeSelectorOpExists)
	case Neuron:
		require(awsv1.LabelInstanceAcceleratorCount, corev1.NodeSelectorOpExists)
	}
	if k.WindowsBuild != "" {
		require(corev1.LabelOSStable, corev1.NodeSelectorOpIn, string(corev1.Windows))
		require(corev1.LabelWindowsBuild, corev1.NodeSelectorOpIn, k.WindowsBuild)
	}
	return list
}

// Owners returns whose images a term of names or tags may select, or nil for anyone's.
func Owners(term awsv1.AMISelectorTerm) []string {
	switch {
	case term.Owner != "":
		return []string{term.Owner}
	case term.Name != "":
		// Anyone may publish an image of any name.
		return []string{"self", "amazon"}
	default:
		return nil
	}
}

// A Candidate is an image, offered for one kind of instance type.
type Candidate struct {
	ID, Name   string
	Created    time.Time
	Deprecated bool
	Kind       Kind
}

// Choose returns the best image of each kind, newest first. The best is not
// deprecated, then the newest, then the one whose name sorts last.
func Choose(candidates []Candidate) []awsv1.AMI {
	best := map[Kind]Candidate{}
	for _, c := range candidates {
		if rival, ok := best[c.Kind]; !ok || c.beats(rival) {
			best[c.Kind] = c
		}
	}
	var images []awsv1.AMI
	for _, c := range slices.SortedFunc(maps.Values(best), func(a, b Candidate) int {
		return cmp.Or(cmp.Compare(b.Created.Unix(), a.Created.Unix()), strings.Compare(a.ID, b.ID), cmp.Compare(a.Kind.Hardware, b.Kind.Hardware))
	}) {
		images = append(images, awsv1.AMI{ID: c.ID, Name: c.Name, Deprecated: c.Deprecated, Requirements: c.Kind.Requirements()})
	}
	return images
}

func (c Candidate) beats(rival Candidate) bool {
	if c.Deprecated != rival.Deprecated {
		return rival.Deprecated
	}
	return cmp.Or(cmp.Compare(c.Created.Unix(), rival.Created.Unix()), strings.Compare(c.Name, rival.Name), strings.Compare(rival.ID, c.ID)) > 0
}
