package commitment

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// fieldsOf returns a mapping's values, without those that are null.
func fieldsOf(node *yaml.Node, known ...string) (map[string]*yaml.Node, error) {
	if dealias(node).Kind != yaml.MappingNode {
		return nil, fmt.Errorf("want the fields %s", strings.Join(known, ", "))
	}
	var values map[string]yaml.Node
	if err := node.Decode(&values); err != nil {
		if repeated, ok := errors.AsType[*yaml.TypeError](err); ok {
			return nil, errors.New(repeated.Errors[0])
		}
		return nil, err
	}
	fields := map[string]*yaml.Node{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown field %s: the fields are %s", quote(name), strings.Join(known, ", "))
		}
		if value := dealias(new(values[name])); !isNull(value) {
			fields[name] = value
		}
	}
	return fields, nil
}

func dealias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// quote shortens users' text, so that a message fits in an event.
func quote(text string) string { return fmt.Sprintf("%.60q", text) }

var namePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,63}$`)

// parseName takes capitals, since AWS's pages write M6a for the family m6a.
func parseName(text string) (string, error) {
	if text = strings.ToLower(text); text != "" && !namePattern.MatchString(text) {
		return "", errors.New("want up to 64 letters, digits, dots and dashes")
	}
	return text, nil
}

func parsePlanType(text string) (model.CommitmentKind, error) {
	for kind, name := range planTypes {
		if strings.EqualFold(text, name) {
			return kind, nil
		}
	}
	return "", errors.New("want Compute or EC2Instance")
}

// maxAmount is far above any real figure, and keeps sums finite.
const maxAmount = 1_000_000

func parseAmount(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || n < 0 || n > maxAmount {
		return 0, fmt.Errorf("want a number from 0 to %d, such as 12.5", maxAmount)
	}
	return n, nil
}

func parseCount(text string) (float64, error) {
	n, err := parseAmount(text)
	if err != nil || n != math.Trunc(n) {
		return 0, fmt.Errorf("want a whole number from 0 to %d", maxAmount)
	}
	return n, nil
}

func parseDiscount(text string) (float64, error) {
	text, isPercent := strings.CutSuffix(text, "%")
	share, err := parseAmount(strings.TrimSpace(text))
	if isPercent {
		share /= 100
	}
	if err != nil || share >= 1 {
		return 0, errors.New("want a share of the list price below 100%, such as 28% or 0.28")
	}
	return share, nil
}

// parseTime takes a date for its first moment in UTC.
func parseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil && !t.IsZero() {
			return t.UTC(), nil
		}
	}
	return time.Time{}, errors.New("want a date such as 2028-03-01, or a time such as 2028-03-01T14:00:00Z")
}
