package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
)

func TestInterruptedSandboxPrintsItsResultsSoFar(t *testing.T) {
	t.Parallel()
	cmd, temp := sandboxCommand(t, "testdata/setups/one-pod-for-a-day.yaml", "-o", "json", "--env", noLease+"=true")
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	stderr, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	progress := bufio.NewReader(stderr)
	for line := ""; !strings.Contains(line, "warm"); {
		line, err = progress.ReadString('\n')
		must(t, err)
	}
	must(t, cmd.Process.Signal(os.Interrupt))
	rest, err := io.ReadAll(progress)
	must(t, err)
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(rest), "interrupted") {
		t.Errorf("the command ended with %v:\n%s", err, rest)
	}
	var result record.Result
	must(t, json.Unmarshal(stdout.Bytes(), &result))
	if !result.Interrupted || result.Running != 1 || result.TotalCost <= 0 || result.MeanLowerBoundPerHour <= 0 {
		t.Errorf("got %s", &stdout)
	}
	if p := result.PendingWorkloads; len(p) != 1 || p[0].Name != "default/huge" || !strings.Contains(p[0].Reason, "cpu") {
		t.Errorf("pending: %+v", p)
	}
	wantEmpty(t, temp)
}
