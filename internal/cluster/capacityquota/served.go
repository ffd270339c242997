package capacityquota

import (
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Served returns the resource at the version that a cluster serves, or a NotFound error. It asks
// discovery, since a list that is forbidden does not tell whether the CRD exists.
func Served(discover func(groupVersion string) (*metav1.APIResourceList, error)) (schema.GroupVersionResource, error) {
	for _, version := range Versions {
		served, err := discover(version.String())
		switch {
		case apierrors.IsNotFound(err):
		case err != nil:
			return schema.GroupVersionResource{}, err
		case slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == Resource }):
			return version.WithResource(Resource), nil
		}
	}
	return schema.GroupVersionResource{}, apierrors.NewNotFound(schema.GroupResource{Group: Group, Resource: Resource}, "")
}
