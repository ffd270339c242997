package v1

import "strings"

// RequestedDRADrivers returns the drivers that [AnnotationRequestedDRADrivers] lists.
func (c *NodeClaim) RequestedDRADrivers() (drivers []string) {
	for driver := range strings.SplitSeq(c.Annotations[AnnotationRequestedDRADrivers], ",") {
		if driver = strings.TrimSpace(driver); driver != "" {
			drivers = append(drivers, driver)
		}
	}
	return drivers
}
