package crds_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	autoscaling "github.com/dovetail-autoscaler/dovetail/api/autoscaling/v1beta1"
	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	karpv1alpha1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1alpha1"
	"github.com/dovetail-autoscaler/dovetail/api/unknown"
	chart "github.com/dovetail-autoscaler/dovetail/charts/dovetail"
)

// A value that is added to a CRD has to be added to its kind's decode.go too.
func TestDecodingKnowsExactlyTheValuesOfEachEnumeration(t *testing.T) {
	for file, newObject := range map[string]func() unknown.Holder{
		"karpenter.sh_nodepools.yaml":               func() unknown.Holder { return &karpv1.NodePool{} },
		"karpenter.sh_nodeclaims.yaml":              func() unknown.Holder { return &karpv1.NodeClaim{} },
		"karpenter.sh_nodeoverlays.yaml":            func() unknown.Holder { return &karpv1alpha1.NodeOverlay{} },
		"karpenter.k8s.aws_ec2nodeclasses.yaml":     func() unknown.Holder { return &awsv1.EC2NodeClass{} },
		"autoscaling.x-k8s.io_capacitybuffers.yaml": func() unknown.Holder { return &autoscaling.CapacityBuffer{} },
	} {
		var crd apiextensionsv1.CustomResourceDefinition
		text, err := fs.ReadFile(chart.CRDs(), file)
		if err := errors.Join(err, yaml.Unmarshal(text, &crd)); err != nil {
			t.Fatal(err)
		}
		eachEnum(crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"], `{"spec":%s}`, func(format string, values []apiextensionsv1.JSON) {
			for i, value := range append([]apiextensionsv1.JSON{{Raw: []byte(`"Later"`)}}, values...) {
				object, text := newObject(), fmt.Appendf(nil, format, value.Raw)
				if err := json.Unmarshal(text, object); err != nil || (len(unknown.Of(object)) > 0) != (i == 0) {
					t.Errorf("%s: %s has the unknown fields %v, and the error %v", file, text, unknown.Of(object), err)
				}
			}
		})
	}
}

// eachEnum passes visit the format of an object that has nothing but the enumerated field.
func eachEnum(schema apiextensionsv1.JSONSchemaProps, format string, visit func(string, []apiextensionsv1.JSON)) {
	if len(schema.Enum) > 0 {
		visit(format, schema.Enum)
	}
	if schema.Items != nil {
		eachEnum(*schema.Items.Schema, fmt.Sprintf(format, "[%s]"), visit)
	}
	for name, field := range schema.Properties {
		eachEnum(field, fmt.Sprintf(format, `{"`+name+`":%s}`), visit)
	}
}
