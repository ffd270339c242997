package snapshot

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A class without a provisioner creates no volume: its claims take those that
// exist. Most are local ones, which a daemon publishes for each new node's disks.

// A volumeIndex indexes volumes for the claims that are not yet bound.
type volumeIndex struct {
	// byClaim holds those bound to or kept for a claim, and freeByClass the free
	// ones that are tied to no node.
	byClaim     index[key, string]
	freeByClass index[string, string]
	byHostname  index[string, string]
	// staleHostnames lists the hostnames for which shown is out of date.
	staleHostnames set[string]
	shown          map[string][]*model.Volume
}

func newVolumeIndex() volumeIndex {
	return volumeIndex{byClaim: index[key, string]{}, freeByClass: index[string, string]{}, byHostname: index[string, string]{}, staleHostnames: set[string]{}}
}

// replace indexes a volume again. Either record may be nil.
func (v *volumeIndex) replace(name string, old, record *pvRecord) {
	if old != nil {
		v.byClaim.remove(old.claim, name)
		v.freeByClass.remove(old.Class, name)
		for _, hostname := range old.hostnames {
			v.byHostname.remove(hostname, name)
			v.staleHostnames.add(hostname)
		}
	}
	if record == nil {
		return
	}
	if record.claim != (key{}) {
		v.byClaim.add(record.claim, name)
	}
	if record.Free && len(record.hostnames) == 0 {
		v.freeByClass.add(record.Class, name)
	}
	for _, hostname := range record.hostnames {
		v.byHostname.add(hostname, name)
		v.staleHostnames.add(hostname)
	}
}

// refreshLocalVolumes makes a new map, since snapshots hold the old one.
func (s *Store) refreshLocalVolumes() {
	if len(s.volumes.staleHostnames) == 0 {
		return
	}
	shown := make(map[string][]*model.Volume, len(s.volumes.byHostname))
	maps.Copy(shown, s.volumes.shown)
	for hostname := range s.volumes.staleHostnames {
		delete(shown, hostname)
		for _, name := range slices.Sorted(maps.Keys(s.volumes.byHostname[hostname])) {
			shown[hostname] = append(shown[hostname], &s.pvs[name].Volume)
		}
	}
	s.volumes.shown, s.volumes.staleHostnames, s.changed = shown, set[string]{}, true
}

// freeVolumesOf is what pods read for a class's free volumes that are tied to no node.
func freeVolumesOf(class string) ref { return ref{kindPV, key{namespace: class}} }

func (c *storageClassRecord) isStatic() bool { return c.driver == volume.NotSupportedProvisioner }

func traitsOf(size corev1.ResourceList, mode *corev1.PersistentVolumeMode, access []corev1.PersistentVolumeAccessMode) model.VolumeTraits {
	return model.VolumeTraits{
		Bytes: size.Storage().Value(),
		Block: ptr.Deref(mode, "") == corev1.PersistentVolumeBlock,
		Modes: slices.Sorted(slices.Values(access)),
	}
}

func wantsOf(spec *corev1.PersistentVolumeClaimSpec) model.VolumeClaim {
	claim := model.VolumeClaim{VolumeTraits: traitsOf(spec.Resources.Requests, spec.VolumeMode, spec.AccessModes)}
	if spec.Selector != nil {
		claim.Selector = selectorOf(spec.Selector).String()
	}
	return claim
}

func (pvc *pvcRecord) claimOf(class string) model.VolumeClaim {
	claim := pvc.wants
	claim.Class = class
	return claim
}

func volumeOf(pv *corev1.PersistentVolume) model.Volume {
	v := model.Volume{VolumeTraits: traitsOf(pv.Spec.Capacity, pv.Spec.VolumeMode, pv.Spec.AccessModes)}
	v.Class = volume.GetPersistentVolumeClass(pv)
	// A new volume is Pending for a moment before it is Available, which is no reason to buy a node.
	if v.Free = pv.Spec.ClaimRef == nil && pv.DeletionTimestamp == nil && pv.Status.Phase != corev1.VolumeFailed; v.Free {
		v.Labels = maps.Clone(pv.Labels)
	}
	return v
}

// hostnamesOf returns the hostnames that a volume's rules confine it to, or nil if they allow others.
func hostnamesOf(rules [][]model.NodeTerm) []string {
	if len(rules) == 0 {
		return nil
	}
	var hostnames []string
	for _, term := range rules[0] {
		at := slices.IndexFunc(term, func(r model.Requirement) bool {
			return r.Key == corev1.LabelHostname && r.Operator == corev1.NodeSelectorOpIn
		})
		if at < 0 {
			return nil
		}
		hostnames = append(hostnames, term[at].Values...)
	}
	return hostnames
}

// volumeKeptFor returns the volume that names a claim which does not yet name it.
// The scheduler binds the volume first, and users may reserve one in the same way.
func (s *Store) volumeKeptFor(k key, pvc *pvcRecord) (first string) {
	for name := range s.volumes.byClaim[k] {
		if uid := s.pvs[name].claimUID; (uid == "" || uid == pvc.uid) && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

// applyVolume restricts a pod spec to the nodes of a bound claim's volume. A running pod with a local
// volume also shows what it would need elsewhere, once that has gone with its node.
func (s *Store) applyVolume(podSpec *model.PodSpec, record *podRecord, pattern string, pvc *pvcRecord, pv *pvRecord) {
	local := pv.onDisk && len(pv.hostnames) > 0 && record.node != ""
	pv.apply(podSpec, model.NodeRule{Volume: pattern, Local: local})
	if !local {
		return
	}
	podSpec.LocalVolume = pattern
	record.reads = append(record.reads, anyStorageClass)
	if class := s.storageClasses[pv.Class]; class != nil && class.isStatic() {
		podSpec.LocalClaims = append(podSpec.LocalClaims, pvc.claimOf(pv.Class))
	}
}

// applyStaticClaim sends a pod to where free volumes suit its claim. If there are
// none but local ones, it needs a node that has one, which it reports.
func (s *Store) applyStaticClaim(podSpec *model.PodSpec, record *podRecord, pattern string, claim model.VolumeClaim) (local bool) {
	record.reads = append(record.reads, freeVolumesOf(claim.Class))
	rule := model.NodeRule{Volume: pattern}
	for _, name := range slices.Sorted(maps.Keys(s.volumes.freeByClass[claim.Class])) {
		switch pv := s.pvs[name]; {
		case !claim.Suits(&pv.Volume):
		case len(pv.rules) == 0:
			return false
		default:
			rule.Terms = append(rule.Terms, pv.rules[0]...)
		}
	}
	if len(rule.Terms) > 0 {
		podSpec.NodeRules = withRule(podSpec.NodeRules, rule)
		return false
	}
	podSpec.LocalClaims = append(podSpec.LocalClaims, claim)
	if record.node != "" {
		podSpec.LocalVolume = pattern
	}
	return true
}

// requestLocalVolumes counts, for each local claim, the volumes that suit it and
// that the pod takes: its own, and those of its claims that are at least as large.
func requestLocalVolumes(podSpec *model.PodSpec) {
	for _, claim := range podSpec.LocalClaims {
		var taken int64
		for _, other := range podSpec.LocalClaims {
			if other.Bytes = min(other.Bytes, claim.Bytes); other.Resource() == claim.Resource() {
				taken++
			}
		}
		podSpec.Requests[claim.Resource()] = taken
	}
}
