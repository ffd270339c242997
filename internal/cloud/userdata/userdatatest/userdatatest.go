// Package userdatatest reads user data with programs that share no code with its
// writer: Python's email package, which cloud-init uses, its tomllib, and bash.
package userdatatest

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
)

// Run returns the output of a program that must succeed.
func Run(t *testing.T, stdin, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...) //nolint:gosec // Tests name the program.
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s\ninput:\n%s", program, err, &stderr, stdin)
	}
	return string(out)
}

// A Part is one part of a MIME archive.
type Part struct{ Type, Body string }

// MIMEParts fails the test unless text is a well-formed archive.
func MIMEParts(t *testing.T, text string) (parts []Part) {
	t.Helper()
	out := Run(t, text, "python3", "-c", `
import email, email.policy, json, sys
message = email.message_from_bytes(sys.stdin.buffer.read(), policy=email.policy.strict)
print(json.dumps([{"Type": p.get_content_type(), "Body": p.get_payload(decode=True).decode()} for p in message.iter_parts()]))`)
	if err := json.Unmarshal([]byte(out), &parts); err != nil {
		t.Fatal(err)
	}
	return parts
}

// TOMLAsJSON fails the test unless text is TOML.
func TOMLAsJSON(t *testing.T, text string) string {
	t.Helper()
	return Run(t, text, "python3", "-c", `import json, sys, tomllib; print(json.dumps(tomllib.load(sys.stdin.buffer)))`)
}
