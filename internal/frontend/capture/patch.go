package capture

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/dovetail-autoscaler/dovetail/api/unknown"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest/document"
)

// An Edit is a change to one object, as `kubectl patch --type=json` takes it.
type Edit struct {
	Kind      string           `json:"kind"`
	Namespace string           `json:"namespace,omitempty"`
	Name      string           `json:"name"`
	Patch     []PatchOperation `json:"patch"`
}

// A PatchOperation is one step of a JSON Patch (RFC 6902).
type PatchOperation struct {
	Op    string          `json:"op"`
	From  string          `json:"from,omitempty"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

// TemplatePath is where a workload has its pod template.
const TemplatePath = "/spec/template"

// Patched returns a copy of the capture after some edits and what Kubernetes does next: a workload
// rolls out, and a PDB gets a new status.
func (c *Capture) Patched(edits ...Edit) (_ *Capture, err error) {
	for _, edit := range edits {
		if c, err = c.patched(edit); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Capture) patched(edit Edit) (*Capture, error) {
	target := owner{edit.Kind, name{edit.Namespace, edit.Name}}
	// Of a workload only the pods count, and a snapshot has nothing else.
	if edit.Kind == "Deployment" || edit.Kind == "StatefulSet" {
		return c.patchPods(target, edit.Patch), nil
	}
	at := slices.IndexFunc(c.Objects, func(object manifest.Object) bool { return ownerOf(object) == target })
	if at < 0 {
		return nil, fmt.Errorf("there is no %s %s", edit.Kind, edit.Name)
	}
	object, err := patched(c.Objects[at], edit.Patch)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", manifest.Describe(c.Objects[at]), err)
	}
	if pdb, ok := object.(*policyv1.PodDisruptionBudget); ok {
		if err := setBudgetStatus(pdb, c.runningPods()[pdb.Namespace]); err != nil {
			return nil, err
		}
	}
	if edit.Kind == "DaemonSet" {
		c = c.patchPods(target, edit.Patch)
	}
	edited := c.clone()
	edited.Objects[at] = object
	return edited, nil
}

// patchPods applies a patch of a workload's template to its pods. A pod of another revision, which
// the patch does not fit, stays as it is.
func (c *Capture) patchPods(target owner, patch []PatchOperation) *Capture {
	patch = slices.Clone(patch)
	for i := range patch {
		patch[i].From, patch[i].Path = strings.TrimPrefix(patch[i].From, TemplatePath), strings.TrimPrefix(patch[i].Path, TemplatePath)
	}
	return c.RollOut(func(pod *corev1.Pod) *corev1.Pod {
		if pod.Namespace != target.namespace {
			return nil
		}
		if workload, kind := snapshot.Workload(pod); string(kind) != target.kind || workload != target.qualified() {
			return nil
		}
		if changed, err := patched(pod, patch); err == nil {
			return changed.(*corev1.Pod)
		}
		return nil
	})
}

func patched(object manifest.Object, operations []PatchOperation) (manifest.Object, error) {
	text, err := json.Marshal(operations)
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.DecodePatch(text)
	if err != nil {
		return nil, err
	}
	if text, err = json.Marshal(object); err != nil {
		return nil, err
	}
	if text, err = patch.Apply(text); err != nil {
		return nil, err
	}
	changed, _, err := document.Unmarshal(text, func() manifest.Object {
		return reflect.New(reflect.TypeOf(object).Elem()).Interface().(manifest.Object)
	})
	if holder, ok := changed.(unknown.Holder); ok {
		*holder.UnknownFields() = unknown.Of(object)
	}
	return changed, err
}
