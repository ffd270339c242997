package snapshot

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

type kind uint8

const (
	kindPod kind = iota
	kindNode
	kindNodeClaim
	kindNodePool
	kindNodeClass
	kindDaemonSet
	kindPDB
	kindNamespace
	kindPVC
	kindPV
	kindStorageClass
	kindCSINode
	kindLimitRange
	kindRuntimeClass
	kindPriorityClass
	kindConfigMap
	kindENIConfig
	kindNodeOverlay
	kindDeployment
	kindJob
	kindService
	kindQuota
	kindResourceClaim
	kindResourceClaimTemplate
	kindResourceSlice
	kindDeviceClass
	kindCapacityQuota
)

// A ref names an object of any kind.
type ref struct {
	kind kind
	key  key
}

func keyOf(obj metav1.Object) key { return key{obj.GetNamespace(), obj.GetName()} }

// A version tells which of two states of an object is the later.
type version struct {
	uid types.UID
	// revision is the resourceVersion, or zero where there is none, as in files.
	revision uint64
}

func versionOf(obj metav1.Object) version {
	v := version{uid: obj.GetUID()}
	if revision, err := strconv.ParseUint(obj.GetResourceVersion(), 10, 64); err == nil {
		v.revision = revision
	}
	return v
}

func (v version) before(other version) bool { return v.revision != 0 && v.revision < other.revision }

// deletionsKept is the least number of deletions remembered. A late event
// trails its deletion by seconds, in which no cluster deletes this many objects.
const deletionsKept = 50_000

// A versionTracker drops the events that arrive after a later state of their object.
type versionTracker struct {
	live map[ref]version
	// Deletions are forgotten a batch at a time, which needs no clock.
	deleted, deletedEarlier map[ref]version
}

func (l *versionTracker) deletion(r ref) (version, bool) {
	if v, ok := l.deleted[r]; ok {
		return v, true
	}
	v, ok := l.deletedEarlier[r]
	return v, ok
}

// acceptSet records a state of an object, unless a later one is known.
func (l *versionTracker) acceptSet(k kind, obj metav1.Object) bool {
	r, v := ref{k, keyOf(obj)}, versionOf(obj)
	if gone, ok := l.deletion(r); ok && (v.before(gone) || v.uid != "" && v.uid == gone.uid) {
		return false
	}
	if v.before(l.live[r]) {
		return false
	}
	l.live[r] = v
	return true
}

// acceptDelete records a deletion, and reports whether it ends the object now
// held under that name rather than an earlier one.
func (l *versionTracker) acceptDelete(k kind, obj metav1.Object) bool {
	r, v := ref{k, keyOf(obj)}, versionOf(obj)
	held, ok := l.live[r]
	if ok && v.uid != "" && v.uid != held.uid && v.revision <= held.revision {
		return false
	}
	if ok {
		v.revision = max(v.revision, held.revision)
		if v.uid == "" {
			v.uid = held.uid
		}
	}
	if gone, known := l.deletion(r); !known || !v.before(gone) {
		if len(l.deleted) >= deletionsKept {
			l.deleted, l.deletedEarlier = map[ref]version{}, l.deleted
		}
		l.deleted[r] = v
	}
	delete(l.live, r)
	return ok
}
