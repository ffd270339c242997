package e2e

import (
	"errors"
	"flag"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/utils/ptr"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/userdata/userdatatest"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

var poolFolder = flag.String("pools", "testdata/pools", "launch a node from each pool in this `folder`, where a file holds one class and its pools")

func TestEachPoolLaunchesWithWellFormedUserData(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob(filepath.Join(*poolFolder, "*.yaml"))
	if len(files) == 0 {
		t.Fatalf("%s has no pools", *poolFolder)
	}
	box := open(t, load(t, "testdata/setups/no-nodes.yaml"))
	classOf := map[string]*awsv1.EC2NodeClass{}
	for _, file := range files {
		class, pools := applyPools(t, box, file)
		for _, pool := range pools {
			classOf[pool] = class
			createPodFor(t, box, pool)
		}
	}
	for _, pool := range slices.Sorted(maps.Keys(classOf)) {
		t.Run(pool, func(t *testing.T) {
			var history []ec2.Instance
			at := -1
			eventually(t, "the pool has an instance", func() bool {
				history = box.Account.History()
				at = slices.IndexFunc(history, func(i ec2.Instance) bool { return i.Tags[awsv1.TagNodePool] == pool })
				return at >= 0
			})
			t.Logf("%s boots with:\n%s", history[at].Type.Name, history[at].Template.UserData)
			checkUserData(t, classOf[pool], history[at].Template.UserData)
		})
	}
}

// applyPools names a file's objects after the file, so that all files can share a sandbox.
func applyPools(t *testing.T, box *sandbox.Sandbox, file string) (class *awsv1.EC2NodeClass, pools []string) {
	text, err := os.ReadFile(file)
	must(t, err)
	name := strings.TrimSuffix(filepath.Base(file), ".yaml")
	documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(strings.ReplaceAll(string(text), "${CLUSTER_NAME}", scenario.ClusterName)))
	for {
		var object *unstructured.Unstructured
		err := documents.Decode(&object)
		if errors.Is(err, io.EOF) {
			return class, pools
		}
		if must(t, err); object == nil {
			continue
		}
		if object.GetKind() == karpv1.KindNodePool {
			object.SetName(name + "-" + object.GetName())
			pools = append(pools, object.GetName())
			must(t, unstructured.SetNestedField(object.Object, name, "spec", "template", "spec", "nodeClassRef", "name"))
		} else {
			object.SetName(name)
			class = &awsv1.EC2NodeClass{}
			must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, class))
			addOwnImages(box.Account, class)
		}
		must(t, box.Cluster.Apply(t.Context(), []*unstructured.Unstructured{object}))
	}
}

// addOwnImages gives the account the images that a class names by ID.
func addOwnImages(account *ec2.Account, class *awsv1.EC2NodeClass) {
	for _, term := range class.Spec.AMISelectorTerms {
		if term.ID != "" && !slices.ContainsFunc(account.Images(), func(i ec2.Image) bool { return i.ID == term.ID }) {
			account.AddImage(ec2.Image{ID: term.ID, Family: ec2.AL2})
		}
	}
}

func createPodFor(t *testing.T, box *sandbox.Sandbox, pool string) {
	_, err := box.Cluster.Client.CoreV1().Pods(metav1.NamespaceDefault).Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: pool},
		Spec: corev1.PodSpec{
			NodeSelector: map[string]string{karpv1.LabelNodePool: pool},
			Containers:   []corev1.Container{{Name: "app", Image: "example.com/app:1"}},
		},
	}, metav1.CreateOptions{})
	must(t, err)
}

func checkUserData(t *testing.T, class *awsv1.EC2NodeClass, text string) {
	switch family := class.Family(); {
	case family == awsv1.FamilyCustom:
		if want := ptr.Deref(class.Spec.UserData, ""); text != want {
			t.Errorf("got %q, want the class's own, %q", text, want)
		}
		return
	case family == awsv1.FamilyBottlerocket:
		userdatatest.TOMLAsJSON(t, text)
	case family.IsWindows():
		if !strings.HasPrefix(text, "<powershell>") || !strings.HasSuffix(strings.TrimSpace(text), "</powershell>") {
			t.Error("the script is not within one pair of powershell tags")
		}
	default:
		checkArchive(t, text)
	}
	if !strings.Contains(text, karpv1.LabelNodePool) {
		t.Error("the node would join without its pool's label")
	}
}

func checkArchive(t *testing.T, text string) {
	parts := userdatatest.MIMEParts(t, text)
	if len(parts) == 0 {
		t.Error("the archive has no parts")
	}
	for _, part := range parts {
		switch part.Type {
		case "text/x-shellscript":
			userdatatest.Run(t, part.Body, "bash", "-n")
		case "application/node.eks.aws":
			var config metav1.TypeMeta
			if must(t, yaml.Unmarshal([]byte(part.Body), &config)); config.Kind != "NodeConfig" {
				t.Errorf("a part for nodeadm is of kind %q", config.Kind)
			}
		default:
			t.Errorf("a part has the unknown type %s", part.Type)
		}
	}
}
