package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestScenarios(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/scenarios/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no scenario: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".yaml"), func(t *testing.T) {
			t.Parallel()
			if crashes := start(t, file).Controller.Usage().Crashes; crashes > 0 {
				t.Errorf("the controller crashed %d times", crashes)
			}
		})
	}
}
