package capture

import (
	"encoding/json"
	"errors"
	"fmt"
)

func readRecording(text []byte) (Recording, error) {
	var r Recording
	if err := json.Unmarshal(text, &r); err != nil {
		return r, fmt.Errorf("the snapshot's recording: %w", err)
	}
	if r.Inventory.Catalog == nil || r.Time.IsZero() {
		return r, errors.New("the snapshot's recording lacks its time or its catalogue")
	}
	return r, nil
}
