package snapshot

import (
	"cmp"
	"maps"
	"slices"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

func originOf(claim *karpv1.NodeClaim) model.Origin {
	_, ours := claim.Annotations[dovetail.AnnotationSubnet]
	origin := model.Origin{ImageID: claim.Status.ImageID, Inherited: !ours}
	origin.ClassHash, origin.ClassHashVersion = classHashOf(claim.Annotations)
	if claim.Annotations[karpv1.AnnotationNodePoolHashVersion] == karpv1.NodePoolHashVersion {
		origin.PoolHash = claim.Annotations[karpv1.AnnotationNodePoolHash]
	}
	return origin
}

func classHashOf(annotations map[string]string) (hash, version string) {
	return annotations[awsv1.AnnotationEC2NodeClassHash], annotations[awsv1.AnnotationEC2NodeClassHashVersion]
}

func driftFieldsOf(record *classRecord, facts cloud.ClassFacts, caBundle string) model.DriftFields {
	fields := model.DriftFields{Hash: record.hash, HashVersion: record.hashVersion, PlacementGroup: facts.PlacementGroup.ID}
	if len(record.class.FieldsBeyondV5()) == 0 {
		fields.EarlierHash = record.class.HashV5(caBundle)
	}
	for _, group := range record.class.Status.SecurityGroups {
		fields.SecurityGroups = append(fields.SecurityGroups, group.ID)
	}
	slices.Sort(fields.SecurityGroups)
	for _, r := range record.class.Status.CapacityReservations {
		fields.Reservations = append(fields.Reservations, r.ID)
	}
	return fields
}

// addOrigin sets what a node was made from, as its NodeClaim and its instance tell.
func (s *Store) addOrigin(n *model.Node, claim *claimRecord) {
	n.Origin = claim.origin
	// Until the launch has been recorded in full, the NodeClaim lacks the type's labels.
	if claim.labels[model.LabelCapacityType] != "" && len(claim.capacity) > 0 {
		n.Origin.Labels = claim.labels
	}
	if instance := instanceIn(s.inventory, n.InstanceID); instance != nil {
		n.Subnet = cmp.Or(instance.Subnet, n.Subnet)
		n.Origin.SecurityGroups = slices.Sorted(slices.Values(instance.SecurityGroups))
		if instance.CapacityType == model.OnDemand && n.Origin.Labels[awsv1.LabelCapacityReservationID] != "" {
			// Its reservation has ended, and the NodeClaim is about to be relabelled.
			n.Origin.Labels = maps.Clone(n.Origin.Labels)
			delete(n.Origin.Labels, awsv1.LabelCapacityReservationID)
		}
	}
	class, id := s.classes[claim.class], claim.labels[awsv1.LabelCapacityReservationID]
	if class == nil || id == "" {
		return
	}
	for _, r := range class.class.Status.CapacityReservations {
		if r.ID == id && r.ReservationType == awsv1.ReservationTypeCapacityBlock && r.EndTime != nil {
			if end := timeOf(r.EndTime).Add(-cloud.BlockNotice); n.Expires.IsZero() || end.Before(n.Expires) {
				n.Expires = end
			}
		}
	}
}

func instanceIn(inventory *cloud.Inventory, id string) *cloud.Instance {
	i, found := slices.BinarySearchFunc(inventory.Instances, id, func(i cloud.Instance, id string) int { return cmp.Compare(i.ID, id) })
	if !found {
		return nil
	}
	return &inventory.Instances[i]
}

// instancesListed marks as stale the NodeClaims whose instances differ from those of an older inventory.
func (s *Store) instancesListed(old *cloud.Inventory) {
	for name, claim := range s.claims {
		id := InstanceID(claim.providerID)
		was, is := instanceIn(old, id), instanceIn(s.inventory, id)
		if (was == nil) != (is == nil) || is != nil && (was.Subnet != is.Subnet || was.CapacityType != is.CapacityType || !slices.Equal(was.SecurityGroups, is.SecurityGroups)) {
			s.stale.claims.add(name)
		}
	}
}
