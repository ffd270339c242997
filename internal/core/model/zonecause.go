package model

import "fmt"

// ZonesUneven says that zone Key holds the share Figures.Use of Pool's vCPUs. The pool's
// tolerance, Figures.Required, is used up, and to spread the nodes now being launched
// would cost Figures.Price more.
const ZonesUneven Reason = "ZonesUneven"

func (c Cause) zonesMessage() string {
	f := c.Figures
	return fmt.Sprintf("zone %s holds %.0f%% of pool %s's vCPUs: spreading its new nodes evenly would cost %s more than its tolerance of %.4g%% allows; "+
		"raise dovetail.sh/zone-balance-tolerance or set dovetail.sh/zone-balance to Required", c.Key, 100*f.Use, c.Pool, dollars(f.Price), 100*f.Required)
}
