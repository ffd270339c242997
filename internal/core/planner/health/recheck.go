package health

import (
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// StartProgress is how far a new node has come, as read from the API server.
type StartProgress struct {
	Joined, Initialized bool
	Pods                []*model.Pod
}

// StillFailing reports whether the reason for which a plan removes a new node still holds.
func StillFailing(reason model.Reason, node StartProgress) bool {
	switch reason {
	case model.NeverJoined:
		return !node.Joined
	case model.NeverInitialized:
		return !node.Initialized
	case model.NeverUsed, model.NoLocalVolume:
		return !slices.ContainsFunc(node.Pods, (*model.Pod).Movable)
	default:
		return true
	}
}
