package snapshot

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	autoscaling "github.com/dovetail-autoscaler/dovetail/api/autoscaling/v1beta1"
	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	karpv1alpha1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1alpha1"
	"github.com/dovetail-autoscaler/dovetail/api/unknown"
	"github.com/dovetail-autoscaler/dovetail/internal/core/english"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Support says how far Dovetail can act on an object that has fields which it does not know or
// cannot read, as a later release of Karpenter may write them. The zero value is full support.
type Support struct {
	// Unusable reports that nothing may be made from the object's spec: no node, hash or price.
	Unusable bool
	// KeepsNodes reports that the object's nodes must not be marked as drifted or disrupted voluntarily.
	KeepsNodes bool

	kind, name  string
	fields      unknown.Fields
	consequence string
}

// SupportOf decides, for each kind, what is safe without the fields that are not understood.
//
// A new field has an effect only if a user is known to have set it. A newer CRD may give its
// default to every object, and installing that CRD must stop nothing.
func SupportOf(object metav1.Object) Support {
	fields, unsure := unsupportedFields(object)
	if len(fields)+len(unsure) == 0 {
		return Support{}
	}
	s := Support{name: keyOf(object).String(), fields: fields, consequence: "Dovetail carries on with the rest"}
	// Only a class's status and a NodeClaim's are read back.
	inSpec, anywhere := !allIn(fields, "status"), len(fields) > 0
	switch o := object.(type) {
	case *karpv1.NodePool:
		s.kind, s.KeepsNodes, s.Unusable = karpv1.KindNodePool, inSpec, !allIn(fields, "status", "spec.disruption")
		switch {
		case o.Spec.Template.Spec.NodeClassRef.IsForeign():
			return Support{}
		case s.Unusable:
			s.consequence = "the pool launches no node, and its nodes are not disrupted"
		case s.KeepsNodes:
			s.consequence = "the pool's nodes are not disrupted"
		}
	case *awsv1.EC2NodeClass:
		s.kind, s.KeepsNodes, s.Unusable = awsv1.KindEC2NodeClass, anywhere, anywhere
		s.consequence = "the class launches no node, and its nodes are not disrupted"
	case *karpv1.NodeClaim:
		if o.Spec.NodeClassRef.IsForeign() {
			return Support{}
		}
		s.limitClaim(o)
	case *karpv1alpha1.NodeOverlay:
		if s.kind, s.Unusable = karpv1alpha1.KindNodeOverlay, inSpec; inSpec {
			s.consequence = "the overlay is not applied"
		}
	case *autoscaling.CapacityBuffer:
		if s.kind, s.Unusable = autoscaling.KindCapacityBuffer, inSpec; inSpec {
			s.consequence = "the buffer keeps the size that it last had"
		}
	}
	if !anywhere {
		s.fields, s.consequence = unsure, "Dovetail carries on with the rest; without the CRD it cannot tell a default from a user's setting"
	}
	return s
}

// limitClaim lets no new field keep a NodeClaim's node. A controller wrote that field, and what the
// user asked for is in the pool.
func (s *Support) limitClaim(claim *karpv1.NodeClaim) {
	s.kind = karpv1.KindNodeClaim
	switch {
	case slices.ContainsFunc(s.fields, func(f unknown.Field) bool { return f.Problem != unknown.Name }):
		s.KeepsNodes, s.Unusable, s.consequence = true, true, "no instance is launched for the NodeClaim, and one that it has is not disrupted"
	case len(s.fields) > 0 && originOf(claim).Inherited && claim.Status.ProviderID == "":
		s.Unusable, s.consequence = true, "no instance is launched for the NodeClaim"
	}
}

// unsupportedFields leaves out the new fields that ask nothing of Dovetail, and those that the user
// has it ignore. The unsure ones are new fields that may be defaults.
func unsupportedFields(object metav1.Object) (fields, unsure unknown.Fields) {
	for _, f := range unknown.Of(object) {
		switch {
		case f.Problem != unknown.Name:
			fields = append(fields, f)
		case f.In("status"), f.In("metadata"), f.Origin == unknown.Default, isIgnored(object, f):
		case f.Origin == unknown.User:
			fields = append(fields, f)
		default:
			unsure = append(unsure, f)
		}
	}
	return fields, unsure
}

func isIgnored(object metav1.Object, f unknown.Field) bool {
	return slices.ContainsFunc(strings.Split(object.GetAnnotations()[dovetail.AnnotationIgnoreFields], ","), func(path string) bool {
		return unknown.WithoutIndexes(strings.TrimSpace(path)) == unknown.WithoutIndexes(f.Path)
	})
}

func allIn(fields unknown.Fields, paths ...string) bool {
	return !slices.ContainsFunc(fields, func(f unknown.Field) bool { return !slices.ContainsFunc(paths, f.In) })
}

// HidesInstance reports that a NodeClaim may have an instance although it shows no provider ID.
func HidesInstance(claim *karpv1.NodeClaim) bool {
	return slices.ContainsFunc(claim.Unknown, func(f unknown.Field) bool { return f.Path == "status.providerID" })
}

// Problem names the fields that are not understood.
func (s Support) Problem() string {
	const most = 5
	clauses := make([]string, len(s.fields))
	for i, f := range s.fields {
		clauses[i] = f.String()
	}
	return english.Some(clauses, most)
}

// Notices tells the object's owner of the fields and their consequence, if there are any.
func (s Support) Notices() []model.Notice {
	if len(s.fields) == 0 {
		return nil
	}
	cause := model.Cause{Reason: model.UnsupportedField, Key: s.fields[0].Path, Detail: s.Problem() + ", so " + s.consequence}
	if s.kind == karpv1.KindNodePool {
		cause.Pool = s.name
	}
	return []model.Notice{{Kind: s.kind, Name: s.name, Warning: true, Cause: cause}}
}

// keepCause returns the [model.Node.Unsupported] of the object's nodes.
func (s Support) keepCause() *model.Cause {
	if !s.KeepsNodes {
		return nil
	}
	return &model.Cause{Reason: model.UnsupportedField, Key: s.fields[0].Path, Subject: s.kind + " " + s.name, Detail: s.Problem()}
}

// unsupported returns the first reason that a NodeClaim, its pool or its class gives to keep its node.
func (s *Store) unsupported(claim *claimRecord) *model.Cause {
	return cmp.Or(claim.keeps, s.poolKeeps(s.pools[claim.labels[model.LabelPool]]), s.classKeeps(claim.class))
}

// poolKeeps counts the class that the pool has now, from which any replacement would come.
func (s *Store) poolKeeps(pool *poolRecord) *model.Cause {
	if pool == nil {
		return nil
	}
	return cmp.Or(pool.keeps, s.classKeeps(pool.class))
}

func (s *Store) classKeeps(name string) *model.Cause {
	if class := s.classes[name]; class != nil {
		return class.keeps
	}
	return nil
}

// claimsChanged marks every NodeClaim as stale.
func (s *Store) claimsChanged() {
	for name := range s.claims {
		s.stale.claims.add(name)
	}
}
