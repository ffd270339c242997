package model

// Reasons why the NodeOverlay Subject is not applied, as Detail explains.
const (
	// OverlayInvalid: the overlay is invalid, or its feature gate is off.
	OverlayInvalid Reason = "OverlayInvalid"
	// OverlayConflict: the overlay conflicts with another of the same weight.
	OverlayConflict Reason = "OverlayConflict"
)
