package model

// EventReason returns the reason that Karpenter's event about such a node would have.
func (k KeptNode) EventReason() string {
	switch k.Cause.Reason {
	case RepairPaused:
		return string(RepairPaused)
	case PolicyForbids, NotQuiet, RecentlyMoved, NoController, HasLocalVolume, ToleratesDisruption, NoRoom, SavingTooSmall, SavingTooRecent, SpotToSpot, KeepsZonesEven, WorkInProgress, FailsJob,
		CoveredByCommitment, KeepsOnDemandShare:
		return "Unconsolidatable"
	default:
		return "DisruptionBlocked"
	}
}
