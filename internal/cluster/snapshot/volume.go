package snapshot

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// EBSDriver is the CSI driver of EBS volumes, in-tree ones included.
const EBSDriver = "ebs.csi.aws.com"

// AnnotationDefaultStorageClass marks the class of claims that name none.
const AnnotationDefaultStorageClass = "storageclass.kubernetes.io/is-default-class"

const (
	inTreeEBS                         = "kubernetes.io/aws-ebs"
	annotationBetaDefaultStorageClass = "storageclass.beta.kubernetes.io/is-default-class"
)

// anyStorageClass is what pods read for any class, since the default may move.
var anyStorageClass = ref{kind: kindStorageClass}

// A claimUse is a pod's reference to a volume claim.
type claimUse struct {
	// name is the claim's, or for an ephemeral volume the volume's.
	name string
	// template stands in for an ephemeral volume's claim until that exists.
	template *pvcRecord
}

type pvcRecord struct {
	volume string
	// class is nil for the default class.
	class          *string
	deleting, lost bool
	// exclusive claims serve one pod at a time.
	exclusive bool
	uid       types.UID
	// selectedNode is the node for which the scheduler has asked for a volume.
	selectedNode string
	// wants has no class, which may be the default one.
	wants model.VolumeClaim
}

// A volumePlacement says where a volume can be used, and which driver attaches it.
type volumePlacement struct {
	driver string
	// rules each hold if one of their terms does.
	rules [][]model.NodeTerm
}

type pvRecord struct {
	volumePlacement
	model.Volume
	// hostnames holds the hostnames of the nodes that it is tied to, if it is.
	hostnames []string
	// onDisk marks a local or hostPath volume, which ends with its node.
	onDisk bool
	// claim is the claim that it is bound to or kept for, whose UID may be left open.
	claim    key
	claimUID types.UID
}

type storageClassRecord struct {
	volumePlacement
	name             string
	created          time.Time
	isDefault, waits bool
}

func claimsOf(pod *corev1.Pod) []claimUse {
	var uses []claimUse
	for i := range pod.Spec.Volumes {
		switch v := &pod.Spec.Volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			if use := (claimUse{name: v.PersistentVolumeClaim.ClaimName}); !slices.Contains(uses, use) {
				uses = append(uses, use)
			}
		case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
			t := v.Ephemeral.VolumeClaimTemplate
			uses = append(uses, claimUse{v.Name, pvcRecordOf(&corev1.PersistentVolumeClaim{ObjectMeta: t.ObjectMeta, Spec: t.Spec})})
		}
	}
	return uses
}

func pvcRecordOf(pvc *corev1.PersistentVolumeClaim) *pvcRecord {
	record := &pvcRecord{volume: pvc.Spec.VolumeName, deleting: pvc.DeletionTimestamp != nil, lost: pvc.Status.Phase == corev1.ClaimLost}
	record.exclusive = slices.Contains(pvc.Spec.AccessModes, corev1.ReadWriteOncePod)
	record.uid, record.wants = pvc.UID, wantsOf(&pvc.Spec)
	if record.volume == "" {
		record.selectedNode = pvc.Annotations[volume.AnnSelectedNode]
	}
	if volume.PersistentVolumeClaimHasClass(pvc) {
		record.class = new(volume.GetPersistentVolumeClaimClass(pvc))
	}
	return record
}

// SetPVC adds or updates a PersistentVolumeClaim.
func (s *Store) SetPVC(pvc *corev1.PersistentVolumeClaim) {
	s.set(kindPVC, pvc, func(k key) { s.putPVC(k, pvcRecordOf(pvc)) })
}

// DeletePVC removes a PersistentVolumeClaim.
func (s *Store) DeletePVC(pvc *corev1.PersistentVolumeClaim) {
	s.delete(kindPVC, pvc, func(k key) { s.putPVC(k, nil) })
}

func (s *Store) putPVC(k key, record *pvcRecord) {
	if assign(s.pvcs, k, record) {
		s.resolveReadersAgain(ref{kindPVC, k})
	}
}

// SetPV adds or updates a PersistentVolume.
func (s *Store) SetPV(pv *corev1.PersistentVolume) {
	record := pvRecordOf(pv)
	s.set(kindPV, pv, func(k key) { s.putPV(k, record) })
}

func pvRecordOf(pv *corev1.PersistentVolume) *pvRecord {
	record := &pvRecord{volumePlacement: *placementOfVolume(pv), Volume: volumeOf(pv), onDisk: pv.Spec.Local != nil || pv.Spec.HostPath != nil}
	record.hostnames = hostnamesOf(record.rules)
	if claim := pv.Spec.ClaimRef; claim != nil {
		record.claim, record.claimUID = key{claim.Namespace, claim.Name}, claim.UID
	}
	return record
}

func placementOfVolume(pv *corev1.PersistentVolume) *volumePlacement {
	p := &volumePlacement{}
	if pv.Spec.CSI != nil {
		p.driver = pv.Spec.CSI.Driver
	} else if pv.Spec.AWSElasticBlockStore != nil {
		p.driver = EBSDriver
	}
	if affinity := pv.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		p.rules = append(p.rules, nodeTermsOf(affinity.Required))
	}
	for _, label := range []string{
		corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion,
	} {
		if value := pv.Labels[label]; value != "" {
			p.rules = append(p.rules, []model.NodeTerm{{requireIn(label, strings.Split(value, "__")...)}})
		}
	}
	return p
}

// DeletePV removes a PersistentVolume.
func (s *Store) DeletePV(pv *corev1.PersistentVolume) {
	s.delete(kindPV, pv, func(k key) { s.putPV(k, nil) })
}

func (s *Store) putPV(k key, record *pvRecord) {
	old := s.pvs[k.name]
	if !assign(s.pvs, k.name, record) {
		return
	}
	s.volumes.replace(k.name, old, record)
	s.resolveReadersAgain(ref{kindPV, k})
	for _, pv := range []*pvRecord{old, record} {
		switch {
		case pv == nil:
		case pv.claim != key{}:
			s.resolveReadersAgain(ref{kindPVC, pv.claim})
		case len(pv.hostnames) == 0:
			s.resolveReadersAgain(freeVolumesOf(pv.Class))
		}
	}
}

// IsDefaultStorageClass reports whether a class serves claims that name none.
func IsDefaultStorageClass(class metav1.Object) bool {
	annotations := class.GetAnnotations()
	return annotations[AnnotationDefaultStorageClass] == "true" || annotations[annotationBetaDefaultStorageClass] == "true"
}

// SetStorageClass adds or updates a StorageClass.
func (s *Store) SetStorageClass(class *storagev1.StorageClass) {
	record := storageClassRecordOf(class)
	s.set(kindStorageClass, class, func(k key) { s.putStorageClass(k, record) })
}

func storageClassRecordOf(class *storagev1.StorageClass) *storageClassRecord {
	record := &storageClassRecord{
		volumePlacement: volumePlacement{driver: class.Provisioner},
		name:            class.Name,
		created:         timeOf(&class.CreationTimestamp),
		isDefault:       IsDefaultStorageClass(class),
		waits:           ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer,
	}
	if record.driver == inTreeEBS {
		record.driver = EBSDriver
	}
	var terms []model.NodeTerm
	for _, topology := range class.AllowedTopologies {
		var term model.NodeTerm
		for _, e := range topology.MatchLabelExpressions {
			term = append(term, requireIn(e.Key, e.Values...))
		}
		if len(term) > 0 {
			terms = append(terms, term)
		}
	}
	if len(class.AllowedTopologies) > 0 {
		record.rules = [][]model.NodeTerm{terms}
	}
	return record
}

// DeleteStorageClass removes a StorageClass.
func (s *Store) DeleteStorageClass(class *storagev1.StorageClass) {
	s.delete(kindStorageClass, class, func(k key) { s.putStorageClass(k, nil) })
}

func (s *Store) putStorageClass(k key, record *storageClassRecord) {
	if assign(s.storageClasses, k.name, record) {
		s.resolveReadersAgain(anyStorageClass)
	}
}

// defaultStorageClass returns the newest default, as Kubernetes does, or nil.
func (s *Store) defaultStorageClass() *storageClassRecord {
	var best *storageClassRecord
	for _, c := range s.storageClasses {
		if c.isDefault && (best == nil || cmp.Or(best.created.Compare(c.created), strings.Compare(c.name, best.name)) < 0) {
			best = c
		}
	}
	return best
}

// applyClaims adds to a pod spec what the pod's claims ask of its node, or what stops the pod.
func (s *Store) applyClaims(podSpec *model.PodSpec, record *podRecord) {
	for _, use := range record.claims {
		name := use.name
		if use.template != nil {
			name = record.pod.Name + "-" + use.name
		}
		if problem := s.applyClaim(podSpec, record, name, use.template); problem != "" && podSpec.Blocker == nil {
			podSpec.Blocker = &model.Cause{Reason: model.VolumeNotReady, Subject: name, Detail: problem}
		}
	}
	requestLocalVolumes(podSpec)
}

// applyClaim follows a claim to its volume or class. Otherwise it says what stops the pod.
func (s *Store) applyClaim(podSpec *model.PodSpec, record *podRecord, name string, template *pvcRecord) (problem string) {
	k := key{record.pod.Namespace, name}
	record.reads = append(record.reads, ref{kindPVC, k})
	pvc := cmp.Or(s.pvcs[k], template)
	switch {
	case pvc == nil:
		return "it does not exist"
	case pvc.deleting:
		return "it is being deleted"
	case pvc.lost:
		return fmt.Sprintf("it has lost its volume %s", pvc.volume)
	case pvc.exclusive && s.isTaken(k, record):
		return "it is ReadWriteOncePod, and another pod has it"
	}
	pattern := claimNamePattern(record, name, template != nil)
	if bound := cmp.Or(pvc.volume, s.volumeKeptFor(k, pvc)); bound != "" {
		record.reads = append(record.reads, ref{kindPV, key{name: bound}})
		pv := s.pvs[bound]
		if pv == nil {
			return fmt.Sprintf("its volume %s does not exist", bound)
		}
		s.applyVolume(podSpec, record, pattern, pvc, pv)
		return ""
	}
	record.reads = append(record.reads, anyStorageClass)
	class, problem := s.classToAwait(pvc.class)
	if problem != "" {
		return problem
	}
	class.apply(podSpec, model.NodeRule{Volume: class.name})
	local := class.isStatic() && s.applyStaticClaim(podSpec, record, pattern, pvc.claimOf(class.name))
	if local || class.isZonalFor(pvc) {
		s.applySharing(podSpec, record, k, pvc, local)
	}
	return ""
}

// apply adds to a pod spec the volume's attachment, and its node rules as copies of like.
func (p *volumePlacement) apply(podSpec *model.PodSpec, like model.NodeRule) {
	if p.driver != "" && p.driver != volume.NotSupportedProvisioner {
		podSpec.Requests[model.Attachments(p.driver)]++
	}
	for _, like.Terms = range p.rules {
		podSpec.NodeRules = withRule(podSpec.NodeRules, like)
	}
}

func withRule(rules []model.NodeRule, rule model.NodeRule) []model.NodeRule {
	if slices.ContainsFunc(rules, func(r model.NodeRule) bool { return reflect.DeepEqual(r.Terms, rule.Terms) }) {
		return rules
	}
	return append(rules, rule)
}

// claimNamePattern writes * for the part of a claim's name that is the replica's
// own, so that replicas with like volumes share a pod spec.
func claimNamePattern(record *podRecord, claim string, ephemeral bool) string {
	pod := record.pod.Name
	_, workload, _ := strings.Cut(record.base.Workload, "/")
	switch {
	case record.base.Owner == model.OwnerNone:
		return claim
	case ephemeral:
		return workload + "-*" + strings.TrimPrefix(claim, pod)
	case strings.HasSuffix(claim, "-"+pod):
		return strings.TrimSuffix(claim, pod) + workload + "-*"
	default:
		return claim
	}
}

// classToAwait returns the class of a claim that is bound once its pod has a node.
func (s *Store) classToAwait(name *string) (class *storageClassRecord, problem string) {
	switch {
	case name == nil:
		if class = s.defaultStorageClass(); class == nil {
			return nil, "it names no storage class and there is no default one"
		}
	case *name == "":
		return nil, "it is not bound and asks for no storage class"
	default:
		if class = s.storageClasses[*name]; class == nil {
			return nil, fmt.Sprintf("its storage class %s does not exist", *name)
		}
	}
	if !class.waits {
		return nil, fmt.Sprintf("it is not bound yet, and storage class %s binds without waiting for a node", class.name)
	}
	return class, ""
}

// SetCSINode adds or updates a node's attachment limits.
func (s *Store) SetCSINode(node *storagev1.CSINode) {
	limits := model.Resources{}
	for _, driver := range node.Spec.Drivers {
		limits[model.Attachments(driver.Name)] = model.Unlimited
		if driver.Allocatable != nil && driver.Allocatable.Count != nil {
			limits[model.Attachments(driver.Name)] = int64(*driver.Allocatable.Count)
		}
	}
	s.set(kindCSINode, node, func(k key) {
		s.attachLimits[k.name] = limits
		s.stale.nodes.add(k.name)
	})
}

// DeleteCSINode removes a node's attachment limits.
func (s *Store) DeleteCSINode(node *storagev1.CSINode) {
	s.delete(kindCSINode, node, func(k key) {
		delete(s.attachLimits, k.name)
		s.stale.nodes.add(k.name)
	})
}
