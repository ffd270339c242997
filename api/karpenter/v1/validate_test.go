package v1_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

func TestValidate(t *testing.T) {
	requirement := func(r string) string { return "spec: {requirements: [" + r + "]}" }
	for _, tc := range []struct{ template, want string }{
		{`metadata: {labels: {team: a, node-role.kubernetes.io/gpu: "", karpenter.sh/capacity-type: spot}}`, "<nil>"},
		{`metadata: {labels: {karpenter.sh/nodepool: a}}`, "labels[karpenter.sh/nodepool]: Invalid"},
		{`metadata: {labels: {x.karpenter.k8s.aws/y: a}}`, "restricted"},
		{`metadata: {labels: {team: "a b"}}`, "labels[team]: Invalid"},
		{`spec: {taints: [{key: a, effect: NoSchedule}, {key: a, effect: NoExecute}]}`, "<nil>"},
		{`spec: {taints: [{key: a, effect: NoSchedule}], startupTaints: [{key: a, value: b, effect: NoSchedule}]}`, "startupTaints[0]: Duplicate"},
		{`spec: {taints: [{key: a, effect: Never}]}`, "taints[0].effect: Unsupported"},
		{requirement(`{key: kubernetes.io/hostname, operator: Exists}`), "restricted"},
		{requirement(`{key: a, operator: Like}`), "operator: Unsupported"},
		{requirement(`{key: a, operator: In}`), "values: Required"},
		{requirement(`{key: a, operator: Gte, values: ["0"]}`), "<nil>"},
		{requirement(`{key: a, operator: Lt, values: ["1", "2"]}`), "exactly one value"},
		{requirement(`{key: karpenter.sh/capacity-type, operator: In, values: [ondemand]}`), "values: Unsupported"},
		{requirement(`{key: karpenter.sh/capacity-type, operator: In, values: [ondemand, spot]}`), "<nil>"},
		{requirement(`{key: karpenter.sh/capacity-type, operator: In, values: [ondemand, spot], minValues: 2}`), "fewer usable values"},
	} {
		var pool karpv1.NodePool
		if err := yaml.UnmarshalStrict([]byte(tc.template), &pool.Spec.Template); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(pool.Validate()); !strings.Contains(got, tc.want) {
			t.Errorf("%s\n got %s\nwant %s", tc.template, got, tc.want)
		}
	}
}
