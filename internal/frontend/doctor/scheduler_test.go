package doctor

import (
	"strings"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

func TestTheScoringStrategyIsJudged(t *testing.T) {
	var unknown model.ScoringStrategy
	least, most := model.ScoringStrategy{Type: model.LeastAllocated}, model.ScoringStrategy{Type: model.MostAllocated}
	weighted := func(cpu int) model.ScoringStrategy {
		return model.ScoringStrategy{Type: model.MostAllocated, Resources: []model.ResourceWeight{{Name: "memory", Weight: 1}, {Name: "cpu", Weight: cpu}}}
	}
	for _, c := range []struct {
		flag, eks model.ScoringStrategy
		status    Status
		text      string
	}{
		{unknown, unknown, Unknown, "LeastAllocated is assumed"},
		{unknown, least, OK, "aws eks update-cluster-config"},
		{most, unknown, OK, "scores by MostAllocated"},
		{most, weighted(1), OK, "scores by MostAllocated"},
		{most, weighted(3), Warning, "but EKS reports MostAllocated:memory=1,cpu=3"},
		{most, least, Warning, "but EKS reports LeastAllocated"},
		{unknown, model.ScoringStrategy{Type: "Novel"}, Warning, "Novel, which Dovetail takes for LeastAllocated"},
	} {
		if got := newCheck("", scoring(c.flag, c.eks)); got.Status != c.status || !strings.Contains(got.Findings[0].Message, c.text) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
