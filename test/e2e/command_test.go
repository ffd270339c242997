package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// sandboxCommand returns the command, and the folder that takes its temporary files.
func sandboxCommand(t *testing.T, args ...string) (cmd *exec.Cmd, temp string) {
	t.Helper()
	line := dovetail(t, append([]string{"sandbox"}, args...)...)
	cmd, temp = exec.CommandContext(t.Context(), line[0], line[1:]...), t.TempDir()
	cmd.Env = append(os.Environ(), "TMPDIR="+temp)
	return cmd, temp
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the sandbox left %v behind (%v)", left, err)
	}
}

func TestDemoRunsEveryPodAndLeavesNothing(t *testing.T) {
	t.Parallel()
	cmd, temp := sandboxCommand(t, "demo", "-o", "json", "--env", noLease+"=true")
	var progress bytes.Buffer
	cmd.Dir, cmd.Stderr = t.TempDir(), &progress
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &progress)
	}
	var result record.Result
	must(t, json.Unmarshal(out, &result))
	if full := result.Reports[0]; full.Running != 461 || full.CostPerHour == 0 || len(full.Fleet) == 0 {
		t.Errorf("at its fullest: %d pods ran on %v for $%g/h", full.Running, full.Fleet, full.CostPerHour)
	}
	if result.Instances != 0 || result.AWSCalls["ec2:CreateFleet"] == 0 || result.Controller.Crashes != 0 {
		t.Errorf("at the end: %d instances, calls %v, controller %+v", result.Instances, result.AWSCalls, *result.Controller)
	}
	wantEmpty(t, temp)
}

func TestKeptSandboxServesUntilInterrupted(t *testing.T) {
	t.Parallel()
	cmd, temp := sandboxCommand(t, "testdata/setups/no-nodes.yaml", "--keep")
	progress, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	var kubeconfig string
	for lines := bufio.NewScanner(progress); lines.Scan() && !strings.Contains(lines.Text(), "Ctrl-C"); {
		if _, path, ok := strings.Cut(lines.Text(), "export KUBECONFIG="); ok {
			kubeconfig = strings.Trim(path, "'")
		}
	}
	if kubeconfig == "" {
		t.Fatal("no kubeconfig was named")
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(t, err)
	_, err = kubernetes.NewForConfigOrDie(config).AppsV1().Deployments("default").Get(t.Context(), "solo", metav1.GetOptions{})
	must(t, err)

	must(t, cmd.Process.Signal(os.Interrupt))
	must(t, cmd.Wait())
	wantEmpty(t, temp)
	server, err := url.Parse(config.Host)
	must(t, err)
	if conn, err := net.Dial("tcp", server.Host); err == nil {
		_ = conn.Close()
		t.Error("the API server still listens")
	}
}

func TestControllerThatCannotStartEndsTheRunWithItsMessage(t *testing.T) {
	t.Parallel()
	s := load(t, "testdata/setups/no-nodes.yaml")
	s.Controller.SetEnv("BATCH_IDLE_DURATION", "soon")
	_, err := open(t, s).Run(t.Context(), scenario.Watcher{})
	if err == nil || !strings.Contains(err.Error(), `invalid value "soon" for BATCH_IDLE_DURATION`) {
		t.Errorf("got %v", err)
	}
}
