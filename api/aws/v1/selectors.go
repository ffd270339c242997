package v1

// A SubnetSelectorTerm selects subnets by tags or by ID.
type SubnetSelectorTerm struct {
	// Tags must all match. The value "*" matches any.
	// +kubebuilder:validation:MaxProperties=20
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k == '' || self[k] == '')",message="a tag needs both a key and a value"
	Tags map[string]string `json:"tags,omitempty"`
	// ID is a subnet's ID.
	// +kubebuilder:validation:Pattern=`subnet-[0-9a-z]+`
	ID string `json:"id,omitempty"`
}

// A SecurityGroupSelectorTerm selects security groups by tags, ID or name.
type SecurityGroupSelectorTerm struct {
	// Tags must all match. The value "*" matches any.
	// +kubebuilder:validation:MaxProperties=20
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k == '' || self[k] == '')",message="a tag needs both a key and a value"
	Tags map[string]string `json:"tags,omitempty"`
	// ID is a group's ID.
	// +kubebuilder:validation:Pattern=`sg-[0-9a-z]+`
	ID string `json:"id,omitempty"`
	// Name is a group's name, not its Name tag.
	Name string `json:"name,omitempty"`
}

// A CapacityReservationSelectorTerm selects capacity reservations.
type CapacityReservationSelectorTerm struct {
	// Tags must all match. The value "*" matches any.
	// +kubebuilder:validation:MaxProperties=20
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k == '' || self[k] == '')",message="a tag needs both a key and a value"
	Tags map[string]string `json:"tags,omitempty"`
	// ID is a reservation's ID.
	// +kubebuilder:validation:Pattern=`^cr-[0-9a-z]+$`
	ID string `json:"id,omitempty"`
	// OwnerID is the AWS account that owns the reservation.
	// +kubebuilder:validation:Pattern=`^[0-9]{12}$`
	OwnerID string `json:"ownerID,omitempty"`
	// InstanceMatchCriteria selects open or targeted reservations.
	// +kubebuilder:validation:Enum=open;targeted
	InstanceMatchCriteria string `json:"instanceMatchCriteria,omitempty"`
}

// A PlacementGroupSelector names one placement group.
// +kubebuilder:validation:XValidation:rule="has(self.id) != has(self.name)",message="set exactly one of id and name"
type PlacementGroupSelector struct {
	// Name is the group's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name,omitempty"`
	// ID is the group's ID.
	// +kubebuilder:validation:Pattern=`^pg-[0-9a-z]+$`
	ID string `json:"id,omitempty"`
}

// An AMISelectorTerm selects images.
// +kubebuilder:validation:XValidation:rule="has(self.alias) || has(self.id) || has(self.name) || has(self.tags) || has(self.ssmParameter)",message="a term needs alias, id, name, tags or ssmParameter"
// +kubebuilder:validation:XValidation:rule="!has(self.id) || !(has(self.alias) || has(self.name) || has(self.owner) || has(self.tags))",message="id cannot be combined with alias, name, owner or tags"
// +kubebuilder:validation:XValidation:rule="!has(self.alias) || !(has(self.name) || has(self.owner) || has(self.tags))",message="alias cannot be combined with name, owner or tags"
type AMISelectorTerm struct {
	// Alias selects the EKS-optimised images of one family and release, as in
	// al2023@v20240807 or bottlerocket@latest. With latest, each new release
	// makes nodes drift.
	// +kubebuilder:validation:MaxLength=30
	// +kubebuilder:validation:XValidation:rule="self.matches('^(al2|al2023|bottlerocket|windows(2019|2022|2025))@.+$')",message="an alias is al2, al2023, bottlerocket, windows2019, windows2022 or windows2025, then @ and a version or latest"
	// +kubebuilder:validation:XValidation:rule="!self.startsWith('windows') || self.endsWith('@latest')",message="a Windows alias must end in @latest"
	Alias string `json:"alias,omitempty"`
	// Tags must all match. The value "*" matches any.
	// +kubebuilder:validation:MaxProperties=20
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k == '' || self[k] == '')",message="a tag needs both a key and a value"
	Tags map[string]string `json:"tags,omitempty"`
	// ID is an image's ID.
	// +kubebuilder:validation:Pattern=`ami-[0-9a-z]+`
	ID string `json:"id,omitempty"`
	// Name is an image's name, in which "*" matches anything.
	Name string `json:"name,omitempty"`
	// Owner is an account ID, self, amazon or aws-marketplace. A name with no
	// owner is sought among the images of self and amazon.
	Owner string `json:"owner,omitempty"`
	// SSMParameter is the name or ARN of a parameter that holds an image's ID.
	SSMParameter string `json:"ssmParameter,omitempty"`
}
