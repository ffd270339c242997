package v1

import (
	"fmt"
	"strings"
)

// A Family is a kind of image, with its own format of user data.
// +kubebuilder:validation:Enum=AL2;AL2023;Bottlerocket;Custom;Windows2019;Windows2022;Windows2025
type Family string

// Families.
const (
	FamilyAL2          Family = "AL2"
	FamilyAL2023       Family = "AL2023"
	FamilyBottlerocket Family = "Bottlerocket"
	FamilyCustom       Family = "Custom"
	FamilyWindows2019  Family = "Windows2019"
	FamilyWindows2022  Family = "Windows2022"
	FamilyWindows2025  Family = "Windows2025"
)

// WindowsBuild returns the value of the label node.kubernetes.io/windows-build,
// which is empty for Linux families.
func (f Family) WindowsBuild() string {
	switch f {
	case FamilyWindows2019:
		return "10.0.17763"
	case FamilyWindows2022:
		return "10.0.20348"
	case FamilyWindows2025:
		return "10.0.26100"
	default:
		return ""
	}
}

// IsWindows reports whether f is one of the Windows families.
func (f Family) IsWindows() bool {
	return f.WindowsBuild() != ""
}

// AliasLatest is the version of an alias that follows new releases.
const AliasLatest = "latest"

// An Alias names the EKS-optimised images of one family and release.
// +kubebuilder:object:generate=false
type Alias struct {
	Family  Family
	Version string
}

// ParseAlias reads an alias such as "al2023@latest".
func ParseAlias(text string) (Alias, error) {
	name, version, _ := strings.Cut(text, "@")
	if version == "" {
		return Alias{}, fmt.Errorf("alias %q is not of the form family@version", text)
	}
	for _, family := range []Family{FamilyAL2, FamilyAL2023, FamilyBottlerocket, FamilyWindows2019, FamilyWindows2022, FamilyWindows2025} {
		if name != strings.ToLower(string(family)) {
			continue
		}
		if family.IsWindows() && version != AliasLatest {
			return Alias{}, fmt.Errorf("alias %q: the only Windows version is %s", text, AliasLatest)
		}
		return Alias{Family: family, Version: version}, nil
	}
	return Alias{}, fmt.Errorf("alias %q: the family must be al2, al2023, bottlerocket, windows2019, windows2022 or windows2025", text)
}

// String returns the alias as users write it.
func (a Alias) String() string {
	return strings.ToLower(string(a.Family)) + "@" + a.Version
}

// Alias returns the class's alias, or false if it has no valid one.
func (c *EC2NodeClass) Alias() (Alias, bool) {
	for _, term := range c.Spec.AMISelectorTerms {
		if term.Alias != "" {
			alias, err := ParseAlias(term.Alias)
			return alias, err == nil
		}
	}
	return Alias{}, false
}

// Family returns the family in effect: the one stated, else the alias's, else Custom.
func (c *EC2NodeClass) Family() Family {
	if c.Spec.AMIFamily != "" {
		return c.Spec.AMIFamily
	}
	if alias, ok := c.Alias(); ok {
		return alias.Family
	}
	return FamilyCustom
}
