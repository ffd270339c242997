package model

// A WorkloadID tells workloads apart. Owners of different kinds may share a
// name, so [PodSpec.Workload] alone is only good for showing to users.
type WorkloadID struct {
	Kind OwnerKind
	// Name is namespace/name.
	Name string
}

// WorkloadID returns the workload that pods with this spec belong to.
func (s *PodSpec) WorkloadID() WorkloadID { return WorkloadID{s.Owner, s.Workload} }
