package nodeclass_test

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

// A stamp is an object's hash and its version.
type stamp struct{ hash, version string }

// Karpenter's own hashes of {role: r, amiFamily: AL2023}. Earlier releases of Dovetail wrote those of 1.14.
var (
	of114 = stamp{"15826923391316850094", "v5"}
	of115 = stamp{"7287277775583073256", "v6"}
)

func stampOf(o client.Object) stamp {
	return stamp{o.GetAnnotations()[awsv1.AnnotationEC2NodeClassHash], o.GetAnnotations()[awsv1.AnnotationEC2NodeClassHashVersion]}
}

func (s stamp) annotations() map[string]string {
	return map[string]string{awsv1.AnnotationEC2NodeClassHash: s.hash, awsv1.AnnotationEC2NodeClassHashVersion: s.version}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) class() class {
	object := &awsv1.EC2NodeClass{}
	r.must(r.kube.Get(r.t.Context(), client.ObjectKey{Name: "default"}, object))
	return object
}

func (r *rig) edit(change func(class)) {
	object := r.class()
	change(object)
	r.must(r.kube.Update(r.t.Context(), object))
}

func (r *rig) claims() []karpv1.NodeClaim {
	var list karpv1.NodeClaimList
	r.must(r.kube.List(r.t.Context(), &list))
	return list.Items
}

func (r *rig) addClaim(name string, s stamp, drift string) {
	claim := &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: s.annotations()}}
	claim.Spec.NodeClassRef.Group, claim.Spec.NodeClassRef.Name = awsv1.Group, "default"
	if drift != "" {
		claim.SetCondition(karpv1.ConditionDrifted, metav1.ConditionTrue, drift, "", time.Now())
	}
	r.must(r.kube.Create(r.t.Context(), claim))
}

// leftBy returns a cluster as a controller with that stamp leaves it: with a node of the class as it is,
// and one of an earlier spec.
func leftBy(t *testing.T, s stamp) *rig {
	r := newRig(t, &account{})
	r.edit(func(c class) {
		c.Annotations, c.Spec = s.annotations(), awsv1.EC2NodeClassSpec{Role: "r", AMIFamily: awsv1.FamilyAL2023}
	})
	r.addClaim("current", s, "")
	r.addClaim("drifted", stamp{"1", s.version}, "NodeClassDrift")
	return r
}

// handBack does what Karpenter does with hashes when it starts.
func (r *rig) handBack(own stamp) {
	for _, claim := range r.claims() {
		if have := stampOf(&claim); stampOf(r.class()).version != own.version && have.version != own.version {
			claim.Annotations = own.annotations()
			if claim.Condition(karpv1.ConditionDrifted) != nil {
				claim.Annotations = stamp{have.hash, own.version}.annotations()
			}
			r.must(r.kube.Update(r.t.Context(), &claim))
		}
	}
	r.edit(func(c class) { c.Annotations = own.annotations() })
}

func (r *rig) wantDrifted(when string, want ...string) {
	r.t.Helper()
	var got []string
	for _, claim := range r.claims() {
		if have, class := stampOf(&claim), stampOf(r.class()); have.version != class.version {
			r.t.Errorf("%s: %s has version %s, and its class %s", when, claim.Name, have.version, class.version)
		} else if have != class {
			got = append(got, claim.Name)
		}
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("%s: %q have drifted, want %q", when, got, want)
	}
}

func TestATakeOverAndAHandBackDriftNoNode(t *testing.T) {
	for _, from := range []stamp{of114, of115, {"4", "v4"}} {
		for _, to := range []stamp{of114, of115} {
			r := leftBy(t, from)
			r.wantReady("after a take-over", 0, true)
			r.wantDrifted("after a take-over from "+from.version, "drifted")
			r.handBack(to)
			r.wantDrifted("after a hand-back to "+to.version, "drifted")
			r.wantReady("after another take-over", 0, true)
			r.wantDrifted("after another take-over from "+to.version, "drifted")
		}
	}
}

func TestRestampingGoesByTheHashAndNotByTheCondition(t *testing.T) {
	r := leftBy(t, of114)
	r.addClaim("of-an-old-image", of114, "AMIDrift")
	r.addClaim("unnoticed", stamp{"1", "v5"}, "")
	r.wantReady("after a take-over", 0, true)
	r.wantDrifted("after a take-over", "drifted", "unnoticed")
}

func TestClaimsOfAnInterruptedHandBackAreRestamped(t *testing.T) {
	r := leftBy(t, of115)
	r.addClaim("half-way", of114, "")
	r.wantReady("after a take-over", 0, true)
	r.wantDrifted("after a take-over", "drifted")
}

func TestAnEditDuringTheSwitchDriftsNodesUntilItIsUndone(t *testing.T) {
	r := leftBy(t, of114)
	for _, step := range []struct {
		name    string
		edit    func(class)
		drifted []string
	}{
		{"edited", func(c class) { c.Spec.Role = "other" }, []string{"current", "drifted"}},
		{"given a setting that v5 leaves out", func(c class) {
			c.Spec.Role, c.Spec.EnclaveOptions = "r", &awsv1.EnclaveOptions{Enabled: true}
		}, []string{"current", "drifted"}},
		{"undone", func(c class) { c.Spec.EnclaveOptions = nil }, []string{"drifted"}},
	} {
		r.edit(step.edit)
		r.wantReady(step.name, 0, true)
		r.wantDrifted(step.name, step.drifted...)
	}
}
