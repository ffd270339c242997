package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var versionVariable = regexp.MustCompile(`-X \S*?(/internal/\S+)=v`)

// stampedVariable returns the variable that a build file sets to the version, without the module's path.
func stampedVariable(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", file))
	if err != nil {
		t.Fatal(err)
	}
	match := versionVariable.FindSubmatch(text)
	if match == nil {
		t.Fatalf("%s sets no version with -X", file)
	}
	return string(match[1])
}

// The linker ignores a -X that names no variable, so only a real build shows that the stamp works.
func TestTheImagesProgram(t *testing.T) {
	variable := stampedVariable(t, "Makefile")
	if other := stampedVariable(t, ".goreleaser.yaml"); other != variable {
		t.Errorf("the Makefile sets %s, but .goreleaser.yaml sets %s", variable, other)
	}
	program := filepath.Join(t.TempDir(), "dovetail")
	ldflags := "-s -w -X github.com/dovetail-autoscaler/dovetail" + variable + "=v1.2.3"
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "-ldflags", ldflags, ".").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	for _, c := range []struct {
		args, want string
		code       int
	}{
		{"version", "dovetail v1.2.3\n", 0},
		{"", "Run the autoscaler in a cluster", 0},
		{"--help", "Run the autoscaler in a cluster", 0},
		{"controller --help", "--cluster-name", 0},
		{"controller --cluster-name prod", "dovetail: no cluster to run in", 1},
		{"controller --from-a-later-karpenter 3 --cluster-name prod", "dovetail: no cluster to run in", 1},
		{"controller --clutser-name prod", "dovetail: unknown flag: --clutser-name (see 'dovetail controller --help')", 1},
		{"plan -f pools.yaml", `dovetail: the image runs only 'controller' and 'version', not "plan -f pools.yaml"`, 1},
	} {
		cmd := exec.CommandContext(t.Context(), program, strings.Fields(c.args)...)
		cmd.Env = []string{"KUBECONFIG=" + os.DevNull, "AWS_EC2_METADATA_DISABLED=true"}
		output, err := cmd.CombinedOutput()
		if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
			t.Fatal(err)
		}
		if code := cmd.ProcessState.ExitCode(); code != c.code || !strings.Contains(string(output), c.want) {
			t.Errorf("dovetail %s exited with %d, want %d and %q in:\n%s", c.args, code, c.code, c.want, output)
		}
	}
}
