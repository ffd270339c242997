package capture

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
)

// A zone's ID abbreviates its region: apse2-az1 is in ap-southeast-2, and usgw1-az1 in us-gov-west-1.
var (
	zoneIDForm = regexp.MustCompile(`^([a-z]{2})(g?[nsewc]{1,2})([0-9]+)-az[0-9]+$`)
	spellOut   = strings.NewReplacer("g", "gov-", "n", "north", "s", "south", "e", "east", "w", "west", "c", "central")
	abbreviate = strings.NewReplacer("-", "", "gov", "g", "north", "n", "south", "s", "east", "e", "west", "w", "central", "c")
)

// regionOfZoneID is empty for text of another form.
func regionOfZoneID(id string) string {
	parts := zoneIDForm.FindStringSubmatch(id)
	if parts == nil {
		return ""
	}
	return parts[1] + "-" + spellOut.Replace(parts[2]) + "-" + parts[3]
}

// giveZoneIDs gives assumed subnets their zones' IDs. Accounts letter their zones
// differently, so only a node can tell which is which. The other zones take the
// IDs that are asked for, and then the first that are free.
func (c *completion) giveZoneIDs(subnets []catalog.Subnet, asked []string) {
	known, taken := map[string]string{}, map[string]bool{}
	for _, node := range manifest.All[*corev1.Node](c.Objects) {
		if id := node.Labels[awsv1.LabelZoneID]; id != "" {
			known[node.Labels[corev1.LabelTopologyZone]], taken[id] = id, true
		}
	}
	for i := range subnets {
		s := &subnets[i]
		if s.ZoneID = known[s.Zone]; s.ZoneID != "" {
			continue
		}
		region, _ := otherRegion(s.Zone)
		candidates := slices.DeleteFunc(slices.Clone(asked), func(id string) bool { return regionOfZoneID(id) != region })
		for n := range len(taken) + 1 {
			candidates = append(candidates, fmt.Sprintf("%s-az%d", abbreviate.Replace(region), n+1))
		}
		s.ZoneID = candidates[slices.IndexFunc(candidates, func(id string) bool { return !taken[id] })]
		taken[s.ZoneID] = true
	}
}
