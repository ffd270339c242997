package forecast

import (
	"slices"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

type image struct {
	id           string
	requirements []model.Requirement
}

// images keeps the order of a class's status, which is the order of preference.
type images []image

func imagesOf(class *awsv1.EC2NodeClass) images {
	list := make(images, len(class.Status.AMIs))
	for i, ami := range class.Status.AMIs {
		list[i].id = ami.ID
		for _, r := range ami.Requirements {
			list[i].requirements = append(list[i].requirements,
				model.Requirement{Key: model.StableKey(r.Key), Operator: r.Operator, Values: r.Values})
		}
	}
	return list
}

// firstFor returns the ID of the first image that suits the labels, or "".
func (list images) firstFor(labels map[string]string) string {
	for _, candidate := range list {
		if !slices.ContainsFunc(candidate.requirements, func(r model.Requirement) bool { return !r.Matches(labels) }) {
			return candidate.id
		}
	}
	return ""
}
