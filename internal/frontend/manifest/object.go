package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/commitment"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest/document"
)

// SnapshotKind is the kind of a saved snapshot: a list with a header.
var SnapshotKind = schema.GroupVersionKind{Group: dovetail.Domain, Version: "v1", Kind: "Snapshot"}

// maxListDepth bounds how deep lists may lie in lists.
const maxListDepth = 8

// A header is what any document is first read as, to tell what it is.
type header struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        json.RawMessage `json:"metadata"`
	Spec            json.RawMessage `json:"spec"`
	Items           json.RawMessage `json:"items"`
	Recording       json.RawMessage `json:"recording"`
}

func (o *header) identity() identity {
	var meta struct{ Name, Namespace string }
	_ = json.Unmarshal(o.Metadata, &meta) // a bad name is reported with the whole object
	return identity{o.Kind, meta.Namespace, meta.Name}
}

func (in *Input) addDocument(doc document.Document) error {
	if doc.Repeated != "" {
		in.warn("%s: %s%s", doc.File, doc.Repeated, lastValueCounts)
	}
	return in.addValue(doc, metav1.TypeMeta{}, 0)
}

// addValue reads an object or a list. The items of a PodList and its like need
// not repeat their kind, which is then implied.
func (in *Input) addValue(doc document.Document, implied metav1.TypeMeta, depth int) error {
	switch {
	case doc.Empty():
		return nil
	case doc.JSON[0] == '[':
		return in.addItems(doc, doc.JSON, implied, depth)
	case doc.JSON[0] != '{':
		return fmt.Errorf("%s: want a Kubernetes object, not %s", doc.Origin(), document.Excerpt(doc.JSON))
	}
	o := header{TypeMeta: implied}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(doc.JSON, &o); err != nil {
		return fmt.Errorf("%s: apiVersion and kind must be text", doc.Origin())
	}
	switch gvk := o.GroupVersionKind(); {
	case gvk.GroupKind() == SnapshotKind.GroupKind():
		return in.addSnapshot(doc, &o)
	case strings.HasSuffix(o.Kind, "List") && o.Items != nil:
		in.documents++
		return in.addItems(doc, o.Items, metav1.TypeMeta{APIVersion: o.APIVersion, Kind: strings.TrimSuffix(o.Kind, "List")}, depth)
	case o.Kind != "" && o.APIVersion != "":
		in.documents++
		return in.addKind(doc, &o)
	case in.Divert != nil && in.Divert(doc):
		in.documents++
	case isCommitmentsFile(doc):
		in.documents++
		return in.addCommitmentsFile(doc)
	case o.Metadata != nil || o.Spec != nil:
		return fmt.Errorf("%s: %s: an object needs both apiVersion and kind", doc.Origin(), cmp.Or(o.identity().String(), "the document"))
	default:
		in.warn("%s: skipped a document that is not a Kubernetes object", doc.Origin())
	}
	return nil
}

func (in *Input) addItems(doc document.Document, list []byte, implied metav1.TypeMeta, depth int) error {
	var items []json.RawMessage
	if err := json.Unmarshal(list, &items); err != nil {
		return fmt.Errorf("%s: items: want a list, not %s", doc.Origin(), document.Excerpt(list))
	}
	if depth == maxListDepth {
		return fmt.Errorf("%s: lists are nested deeper than the limit of %d", doc.Origin(), maxListDepth)
	}
	for _, doc.JSON = range items {
		if err := in.addValue(doc, implied, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (in *Input) addSnapshot(doc document.Document, o *header) error {
	switch {
	case o.GroupVersionKind() != SnapshotKind:
		return fmt.Errorf("%s: the snapshot has version %s, and this program reads %s", doc.File, o.APIVersion, SnapshotKind.GroupVersion())
	case o.Recording == nil || o.Items == nil:
		return fmt.Errorf("%s: a snapshot needs both recording and items", doc.File)
	case in.Recording != nil:
		return fmt.Errorf("%s: only one snapshot can be read at a time", doc.File)
	}
	in.Recording, in.Recorded, in.recording = document.WithWholeNumbers(o.Recording), map[Object]bool{}, true
	defer func() { in.recording = false }()
	in.documents++
	return in.addItems(doc, o.Items, metav1.TypeMeta{}, 0)
}

func (in *Input) addKind(doc document.Document, o *header) error {
	k, known := lookUp(o.GroupVersionKind())
	id := o.identity()
	if k.namespaced {
		id.namespace = cmp.Or(id.namespace, in.Namespace, metav1.NamespaceDefault)
	}
	isCommitments := k.Kind == "ConfigMap" && id.name == commitment.ConfigMapName
	if k.Kind == "ConfigMap" && id.namespace != metav1.NamespaceSystem && !isCommitments {
		return nil // of the others, only a CNI's settings matter
	}
	where := doc.Origin() + ": " + id.String()
	if !known {
		if why := whySkipped(o); why != "" {
			in.warn("%s: skipped: %s", where, why)
		}
		return nil
	}
	object, warnings, err := decode(k, o.GroupVersionKind(), doc.JSON, id.namespace, in.recording)
	if in.recording {
		warnings = nil // about fields that were left out on purpose
	}
	for _, warning := range warnings {
		in.warn("%s: %s", where, warning)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%s: %w", where, err), likelyCause(warnings))
	}
	if isCommitments {
		return in.keepCommitments(object.(*corev1.ConfigMap), doc.Origin())
	}
	in.keep(object, doc.Origin())
	return nil
}

// likelyCause adds a refused object's warnings to its error: a field that is
// missing is often one that is misspelt.
func likelyCause(warnings []string) error {
	if len(warnings) == 0 {
		return nil
	}
	return errors.New("also: " + strings.Join(warnings, "; "))
}

// whySkipped explains the skipping of an object that its author may expect to count.
func whySkipped(o *header) string {
	group := o.GroupVersionKind().Group
	at := slices.IndexFunc(kinds, func(k kind) bool { return strings.EqualFold(k.Kind, o.Kind) })
	switch {
	case at >= 0 && kinds[at].Kind != o.Kind:
		return "the kind is spelled " + kinds[at].Kind
	case at >= 0 && strings.HasPrefix(group, "karpenter"):
		return "its apiVersion should be " + kinds[at].GroupVersion().String()
	case o.Kind == "CapacityBuffer":
		return "only the controller keeps room for buffers; to plan for that room, give a Deployment like it"
	case group == karpv1.Group, group == awsv1.Group:
		return "Dovetail does not read this kind"
	case bytes.Contains(o.Spec, []byte(`"containers"`)) && o.Kind != "CustomResourceDefinition":
		return "it seems to make pods, but Dovetail does not know how many; give its pods, or a Deployment like it"
	default:
		return ""
	}
}

func (in *Input) keep(object Object, origin string) {
	if object.GetName() == "" {
		in.generateName(object)
	}
	id := identityOf(object)
	earlier, again := in.seen[id]
	switch {
	case !again:
		earlier.index = len(in.Objects)
		in.Objects = append(in.Objects, nil)
	case savedWithoutTemplate(object) && in.recording && !in.Recorded[in.Objects[earlier.index]]:
		// Only the manifest can make pods, so it counts even if it comes before the snapshot.
		overlay(in.Objects[earlier.index], object)
		return
	case savedWithoutTemplate(object) && !in.recording && in.Recorded[in.Objects[earlier.index]]:
		overlay(object, in.Objects[earlier.index])
	case !equality.Semantic.DeepEqual(in.Objects[earlier.index], object):
		in.warn("%s: %s: replaces the one at %s", origin, id, earlier.origin)
	}
	if in.recording {
		in.Recorded[object] = true
	}
	if in.seen == nil {
		in.seen = map[identity]entry{}
	}
	in.Objects[earlier.index], in.seen[id] = object, entry{earlier.index, origin}
}

// generateName completes a generateName with a number that no object read so far has.
func (in *Input) generateName(object Object) {
	for n, taken := len(in.Objects), true; taken; n++ {
		object.SetName(fmt.Sprintf("%s%d", object.GetGenerateName(), n))
		_, taken = in.seen[identityOf(object)]
	}
}
