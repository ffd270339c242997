package capture_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
)

var now = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

const template = "template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c}]}}"

// object writes an object in flow style. Its name may be followed by more of its metadata.
func object(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}", apiVersion, kind, name, rest)
}

func deployment(name, spec string) string {
	return object("apps/v1", "Deployment", name, "spec: {"+template+", "+spec+"}")
}

// pod takes further fields of the spec, and the fields of the status.
func pod(name, spec, status string) string {
	return object("v1", "Pod", name, "spec: {containers: [{name: c}], "+spec+"}, status: {"+status+"}")
}

// ownedBy returns the metadata that gives an object a controller, to follow its name.
func ownedBy(kind, name string) string {
	return fmt.Sprintf(", ownerReferences: [{kind: %s, name: %s, controller: true}]", kind, name)
}

// nodeOne returns the Node called one.
func nodeOne(labels string) string {
	return object("v1", "Node", "one, labels: {"+labels+"}", "status: {capacity: {cpu: 4, memory: 16Gi, pods: 58}}")
}

func pool(requirements string) string {
	return object("karpenter.sh/v1", "NodePool", "p",
		"spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: c}, requirements: ["+requirements+"]}}}")
}

func class(subnetTerm, rest string) string {
	return object("karpenter.k8s.aws/v1", "EC2NodeClass", "c",
		"spec: {role: r, amiSelectorTerms: [{alias: al2023@latest}], securityGroupSelectorTerms: [{id: sg-1}], subnetSelectorTerms: ["+subnetTerm+"]}, "+rest)
}

// poolAndClass keeps the notes on an assumed pool and class out of a test.
var poolAndClass = []string{pool(""), class("{id: subnet-1}", "")}

func tryRead(account capture.Account, documents ...string) (*capture.Capture, error) {
	input, err := manifest.Read([]string{manifest.Stdin}, strings.NewReader(strings.Join(documents, "\n---\n")), "")
	if err != nil {
		return nil, err
	}
	return capture.FromInput(input, account, now)
}

func read(t *testing.T, documents ...string) *capture.Capture {
	t.Helper()
	c, err := tryRead(capture.Account{}, documents...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// wantMessages checks that there is one note or warning for each part, which contains it. Notes come first.
func wantMessages(t *testing.T, c *capture.Capture, parts ...string) {
	t.Helper()
	if got := slices.Concat(c.Notes, c.Warnings); !slices.EqualFunc(got, parts, strings.Contains) {
		t.Errorf("got the notes and warnings %q, want %q", got, parts)
	}
}

func wantList(t *testing.T, what string, got []string, want string) {
	t.Helper()
	if got := strings.Join(got, " "); got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}
