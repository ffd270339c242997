package v1_test

import (
	"encoding/json"
	"os"
	"testing"

	"sigs.k8s.io/yaml"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

func TestHashEqualsKarpenters(t *testing.T) {
	data, err := os.ReadFile("testdata/hashes.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []struct {
		Name, V5, V6 string
		Spec         json.RawMessage
	}
	if err := yaml.UnmarshalStrict(data, &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("read %d vectors: %v", len(vectors), err)
	}
	for _, v := range vectors {
		t.Run(v.Name, func(t *testing.T) {
			written := classOf(t, v.Spec)
			defaulted := written.DeepCopy()
			defaulted.Default()
			encoded, err := json.Marshal(written.Spec)
			if err != nil {
				t.Fatal(err)
			}
			forms := map[string]*awsv1.EC2NodeClass{"as written": written, "defaulted": defaulted, "encoded again": classOf(t, encoded)}
			for form, class := range forms {
				if got := class.Hash("Y2E="); got != v.V6 {
					t.Errorf("%s: v6 = %s, want %s", form, got, v.V6)
				}
				if got := class.HashV5("Y2E="); got != v.V5 && v.V5 != "" {
					t.Errorf("%s: v5 = %s, want %s", form, got, v.V5)
				}
			}
			if written.Hash("b3RoZXI=") == v.V6 || written.HashV5("b3RoZXI=") == v.V5 {
				t.Error("another CA gives the same hash")
			}
		})
	}
}

func classOf(t *testing.T, spec []byte) *awsv1.EC2NodeClass {
	t.Helper()
	class := new(awsv1.EC2NodeClass)
	if err := yaml.UnmarshalStrict(spec, &class.Spec); err != nil {
		t.Fatal(err)
	}
	return class
}
