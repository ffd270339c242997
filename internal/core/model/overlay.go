package model

// Reasons why the NodeOverlay Subject is not applied, as Detail explains.
const (
	// OverlayInvalid: it is unsound, or its feature gate is off.
	OverlayInvalid Reason = "OverlayInvalid"
	// OverlayConflict: it contends with another of its weight.
	OverlayConflict Reason = "OverlayConflict"
)
