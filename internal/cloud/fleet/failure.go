package fleet

import (
	"regexp"
	"strings"
)

// A Failure is one error from CreateFleet. EC2 may give any code for one option
// or for the whole call; in the second case Type, Zone and Subnet are empty.
type Failure struct {
	Code, Message      string
	Type, Zone, Subnet string
}

// A scope is what a failure concerns.
type scope int

const (
	scopeUnknown scope = iota // only the fate of the other options can tell
	scopeOption               // this class's use of the option
	scopePool
	scopeUnsupported
	scopeSubnetFull
	scopePlacement
	scopeQuota
	scopeSpot
	scopeAccount
	scopeClass
	scopeImage    // this class's use of the image
	scopeSubnet   // this class's use of the subnet
	scopeSettings // this class's use of the image, subnet and capacity type together
	scopeDenied   // a whole call is not allowed
	scopeProfile
	scopeTemplate
	scopeThrottled
	scopeTransient
)

const codeUnfulfillable = "UnfulfillableCapacity"

var scopes = map[string]scope{
	"InsufficientInstanceCapacity":                      scopePool,
	"InsufficientCapacity":                              scopePool,
	codeUnfulfillable:                                   scopePool,
	"SpotMaxPriceTooLow":                                scopePool,
	"InvalidCapacityReservationState.Unavailable":       scopePool,
	"ReservationCapacityExceeded":                       scopePool,
	"Unsupported":                                       scopeUnsupported,
	"InsufficientFreeAddressesInSubnet":                 scopeSubnetFull,
	"InsufficientCidrBlocks":                            scopeSubnetFull,
	"VcpuLimitExceeded":                                 scopeQuota,
	"InstanceLimitExceeded":                             scopeQuota,
	"MaxSpotInstanceCountExceeded":                      scopeQuota,
	"AuthFailure.ServiceLinkedRoleCreationNotPermitted": scopeSpot,
	"MaxFleetCountExceeded":                             scopeAccount,
	"PendingVerification":                               scopeAccount,
	"InvalidLaunchTemplateName.NotFoundException":       scopeTemplate,
	"InvalidLaunchTemplateId.NotFound":                  scopeTemplate,
	"InvalidLaunchTemplateId.VersionNotFound":           scopeTemplate,
	"RequestLimitExceeded":                              scopeThrottled,
	"RequestResourceCountExceeded":                      scopeThrottled,
	"InternalError":                                     scopeTransient,
	"InternalFailure":                                   scopeTransient,
	"ServiceUnavailable":                                scopeTransient,
	"Unavailable":                                       scopeTransient,
}

// patterns places the other failures by "code: message", since EC2 gives codes
// such as InvalidParameterValue for very different mistakes. The first match wins.
var patterns = []struct {
	text  *regexp.Regexp
	scope scope
}{
	{regexp.MustCompile(`(?i)instance ?type|\b[a-z][a-z0-9-]*\.(nano|micro|small|medium|\d*x?large|metal)\b|:instance/`), scopeOption},
	{regexp.MustCompile(`^(InvalidAMI|InvalidBlockDeviceMapping|OptInRequired)|:image/|authorized for images`), scopeImage},
	{regexp.MustCompile(`^(InvalidSubnet|VolumeTypeNotAvailableInZone)|:subnet/|different networks`), scopeSubnet},
	{regexp.MustCompile(`^Invalid(Group|SecurityGroup|Snapshot|PlacementGroup|UserData|KMSKey)|^Tag(Limit|Policy)`), scopeClass},
	{regexp.MustCompile(`^Invalid.*(?i:iops|throughput|kms|volume ?(size|type))`), scopeClass},
	// Trouble at AWS and shortages of other things are never the class's fault.
	{regexp.MustCompile(`^(Server|Insufficient|EmptyFleet)|^[^:]*(Internal|Unavailable|Throttl|Timeout)`), scopeOption},
}

var placementGroup = regexp.MustCompile(`(?i)(spread|cluster) placement group`)

func (f Failure) scope() scope {
	switch {
	case strings.Contains(f.Message, "Invalid IAM Instance Profile"):
		return scopeProfile
	case placementGroup.MatchString(f.Message):
		return scopePlacement
	case scopes[f.Code] != scopeUnknown:
		return scopes[f.Code]
	}
	for _, p := range patterns {
		if p.text.MatchString(f.Code + ": " + f.Message) {
			return p.scope
		}
	}
	return scopeUnknown
}

// denied reports that EC2 rejected the controller's credentials or permissions.
func (f Failure) denied() bool { return f.Code == "UnauthorizedOperation" || f.Code == "AuthFailure" }

// unknown reports an error that says nothing of what it concerns.
func (f Failure) unknown() bool { return f.scope() == scopeUnknown && !f.denied() }

// notFound reports that EC2 does not know a resource that the launch names, or not yet.
func (f Failure) notFound() bool {
	return strings.HasSuffix(f.Code, ".NotFound") || f.Code == "InvalidPlacementGroup.Unknown" || f.ProfileMissing()
}

// Throttled reports that EC2 wants fewer calls.
func (f Failure) Throttled() bool { return f.scope() == scopeThrottled }

// TemplateMissing reports that a launch template was deleted or is not yet visible.
func (f Failure) TemplateMissing() bool { return f.scope() == scopeTemplate }

// SubnetFull reports that a subnet had no room for the launch.
func (f Failure) SubnetFull() bool { return f.scope() == scopeSubnetFull }

// ProfileMissing reports that the instance profile does not exist or is not yet visible.
func (f Failure) ProfileMissing() bool { return f.scope() == scopeProfile }

// CredentialsRefused reports that EC2 could not verify who called, as in an outage.
func (f Failure) CredentialsRefused() bool {
	return f.Code == "AuthFailure" && f.scope() == scopeUnknown
}

// Shortage reports a lack of capacity, which EC2 may send as a server error
// although it is a definite answer.
func (f Failure) Shortage() bool { return scopes[f.Code] == scopePool }
