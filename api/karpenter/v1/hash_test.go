package v1_test

import (
	"encoding/json"
	"os"
	"testing"

	"sigs.k8s.io/yaml"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

func TestHashEqualsKarpenters(t *testing.T) {
	data, err := os.ReadFile("testdata/hashes.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []struct {
		Name, Hash string
		Template   karpv1.NodeClaimTemplate
	}
	if err := yaml.UnmarshalStrict(data, &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("read %d vectors: %v", len(vectors), err)
	}
	for _, v := range vectors {
		t.Run(v.Name, func(t *testing.T) {
			written := &karpv1.NodePool{Spec: karpv1.NodePoolSpec{Template: v.Template}}
			defaulted := written.DeepCopy()
			defaulted.Default()
			forms := map[string]*karpv1.NodePool{"as written": written, "defaulted": defaulted, "encoded again": reencode(t, written)}
			for form, pool := range forms {
				if got := pool.Hash(); got != v.Hash {
					t.Errorf("%s: hash = %s, want %s", form, got, v.Hash)
				}
			}
		})
	}
}

func reencode(t *testing.T, pool *karpv1.NodePool) *karpv1.NodePool {
	t.Helper()
	data, err := json.Marshal(pool)
	if err != nil {
		t.Fatal(err)
	}
	again := new(karpv1.NodePool)
	if err := json.Unmarshal(data, again); err != nil {
		t.Fatal(err)
	}
	return again
}
