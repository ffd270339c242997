package model

import "fmt"

// Reasons about the file in which users state their commitments.
const (
	// BadCommitments: the file is not used, for the fault Detail. Subject says what is used instead.
	BadCommitments Reason = "BadCommitments"
	// CommitmentUnresolved: AWS has not described the entry Subject, which has an ID. Detail says
	// why, and what becomes of the entry.
	CommitmentUnresolved Reason = "CommitmentUnresolved"
	// CommitmentDiffers: AWS describes the ID Key otherwise than the entry Subject does, as Detail lists.
	CommitmentDiffers Reason = "CommitmentDiffers"
)

func (c Cause) commitmentFileMessage() string {
	switch c.Reason {
	case CommitmentUnresolved:
		return fmt.Sprintf("%s: %s", c.Subject, c.Detail)
	case CommitmentDiffers:
		return fmt.Sprintf("%s: AWS's values for id %s are used: %s", c.Subject, c.Key, c.Detail)
	default:
		return fmt.Sprintf("%s. The file is ignored, and %s", c.Detail, c.Subject)
	}
}
