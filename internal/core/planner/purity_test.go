package planner_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestPlannerImportsNoClient(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	deps := strings.Fields(string(out))
	if len(deps) == 0 {
		t.Fatal("go list named no packages")
	}
	for _, dep := range deps {
		for _, banned := range []string{"k8s.io/client-go", "sigs.k8s.io/controller-runtime", "github.com/aws/"} {
			if strings.HasPrefix(dep, banned) {
				t.Errorf("the planner imports %s; it must do no I/O, so that a snapshot reproduces its decision", dep)
			}
		}
	}
}
