package v1

import (
	"strings"

	"github.com/dovetail-autoscaler/dovetail/api/unknown"
)

var isSwitch = unknown.OneOf("enabled", "disabled")

var classValues = unknown.Values{
	"spec.amiFamily": unknown.OneOf(FamilyAL2, FamilyAL2023, FamilyBottlerocket, FamilyCustom, FamilyWindows2019, FamilyWindows2022, FamilyWindows2025),

	"spec.amiSelectorTerms.alias":                                 namesKnownFamily,
	"spec.capacityReservationSelectorTerms.instanceMatchCriteria": unknown.OneOf("open", "targeted"),
	"spec.blockDeviceMappings.ebs.volumeType":                     unknown.OneOf("standard", "io1", "io2", "gp2", "gp3", "sc1", "st1"),
	"spec.instanceStorePolicy":                                    unknown.OneOf(InstanceStorePolicyRAID0),
	"spec.networkInterfaces.interfaceType":                        unknown.OneOf(InterfaceTypeInterface, InterfaceTypeEFAOnly),
	"spec.metadataOptions.httpEndpoint":                           isSwitch,
	"spec.metadataOptions.httpProtocolIPv6":                       isSwitch,
	"spec.metadataOptions.httpTokens":                             unknown.OneOf("required", "optional"),
	"spec.cpuOptions.nestedVirtualization":                        isSwitch,
}

func namesKnownFamily(alias string) bool {
	family, _, _ := strings.Cut(alias, "@")
	_, err := ParseAlias(family + "@" + AliasLatest)
	return err == nil
}

// UnmarshalJSON reads what it can, and lists the rest in Unknown.
func (c *EC2NodeClass) UnmarshalJSON(data []byte) (err error) {
	c.Unknown, err = unknown.Decode(data, c.Strict(), classValues)
	return err
}

// Strict implements [unknown.Holder].
func (c *EC2NodeClass) Strict() any {
	type strict EC2NodeClass
	return (*strict)(c)
}

// UnknownFields implements [unknown.Holder].
func (c *EC2NodeClass) UnknownFields() *unknown.Fields { return &c.Unknown }
