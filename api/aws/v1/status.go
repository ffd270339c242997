package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// EC2NodeClassStatus is what the class's selectors last resolved to.
type EC2NodeClassStatus struct {
	// Subnets lists the selected subnets.
	Subnets []Subnet `json:"subnets,omitempty"`
	// SecurityGroups lists the selected security groups.
	SecurityGroups []SecurityGroup `json:"securityGroups,omitempty"`
	// CapacityReservations lists the selected reservations.
	CapacityReservations []CapacityReservation `json:"capacityReservations,omitempty"`
	// AMIs lists the selected images. A node boots the first that suits its type.
	AMIs []AMI `json:"amis,omitempty"`
	// InstanceProfile is the instance profile that new nodes get.
	InstanceProfile string `json:"instanceProfile,omitempty"`
	// Conditions say whether the class can launch nodes, and if not, why.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// A Subnet is a selected subnet.
type Subnet struct {
	// ID is the subnet's ID.
	// +required
	ID string `json:"id"`
	// Zone is the name of its availability zone.
	// +required
	Zone string `json:"zone"`
	// ZoneID is the zone's ID, which is the same in every account.
	ZoneID string `json:"zoneID,omitempty"`
}

// A SecurityGroup is a selected security group.
type SecurityGroup struct {
	// ID is the group's ID.
	// +required
	ID string `json:"id"`
	// Name is the group's name.
	Name string `json:"name,omitempty"`
}

// An AMI is a selected image.
type AMI struct {
	// ID is the image's ID.
	// +required
	ID string `json:"id"`
	// Deprecated is set once the image is past its deprecation time.
	Deprecated bool `json:"deprecated,omitempty"`
	// Name is the image's name.
	Name string `json:"name,omitempty"`
	// Requirements hold of the labels of each instance type that the image suits.
	// +required
	Requirements []corev1.NodeSelectorRequirement `json:"requirements"`
}

// A CapacityReservation is a selected capacity reservation.
type CapacityReservation struct {
	// AvailabilityZone is the zone that the capacity is in.
	// +required
	AvailabilityZone string `json:"availabilityZone"`
	// EndTime is when the reservation ends, if it does.
	EndTime *metav1.Time `json:"endTime,omitempty"`
	// ID is the reservation's ID.
	// +required
	// +kubebuilder:validation:Pattern=`^cr-[0-9a-z]+$`
	ID string `json:"id"`
	// InstanceMatchCriteria says whether any matching instance uses the
	// reservation (open) or only one that names it (targeted).
	// +required
	// +kubebuilder:validation:Enum=open;targeted
	InstanceMatchCriteria string `json:"instanceMatchCriteria"`
	// InstanceType is the type reserved.
	// +required
	InstanceType string `json:"instanceType"`
	// OwnerID is the AWS account that owns the reservation.
	// +required
	// +kubebuilder:validation:Pattern=`^[0-9]{12}$`
	OwnerID string `json:"ownerID"`
	// ReservationType tells an ordinary reservation from a capacity block.
	// +kubebuilder:default=default
	// +kubebuilder:validation:Enum=default;capacity-block
	ReservationType string `json:"reservationType,omitempty"`
	// Interruptible is set if the owner may take the capacity back.
	Interruptible bool `json:"interruptible,omitempty"`
	// State is expiring once it is too late to launch into the reservation.
	// +kubebuilder:default=active
	// +kubebuilder:validation:Enum=active;expiring
	State string `json:"state,omitempty"`
}

// Types and states of a CapacityReservation.
const (
	ReservationTypeDefault       = "default"
	ReservationTypeCapacityBlock = "capacity-block"

	ReservationStateActive   = "active"
	ReservationStateExpiring = "expiring"
)
