package document

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"sort"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

var namesLine = regexp.MustCompile(`^yaml: (unmarshal errors:\s+)?line \d+:`)

// withLine makes an error from turning YAML into JSON name its line. The parser
// gives one only for faults of syntax.
func withLine(source []byte, err error) error {
	if namesLine.MatchString(err.Error()) {
		return err
	}
	var root yamlv3.Node
	if yamlv3.Unmarshal(source, &root) == nil {
		if line, why := firstNotJSON(&root); line > 0 {
			return fmt.Errorf("yaml: line %d: %s", line, why)
		}
	}
	// The shortest beginning that fails in the same way ends with the faulty line.
	lines := slices.Collect(bytes.Lines(source))
	last := sort.Search(len(lines), func(i int) bool {
		_, again := yaml.YAMLToJSON(bytes.Join(lines[:i+1], nil))
		return again != nil && again.Error() == err.Error()
	})
	if last == len(lines) {
		return err
	}
	return fmt.Errorf("yaml: line %d: %s", last+1, strings.TrimPrefix(err.Error(), "yaml: "))
}

// firstNotJSON finds valid YAML that JSON cannot express. Its line is 0 if there is none.
func firstNotJSON(n *yamlv3.Node) (line int, why string) {
	var number float64
	if n.ShortTag() == "!!float" && n.Decode(&number) == nil && (math.IsNaN(number) || math.IsInf(number, 0)) {
		return n.Line, n.Value + " is not a finite number; if it is text, put it in quotes"
	}
	for i, child := range n.Content {
		isKey := n.Kind == yamlv3.MappingNode && i%2 == 0
		if isKey && slices.Contains([]string{"!!null", "!!map", "!!seq"}, child.ShortTag()) {
			return child.Line, "a key must be text"
		}
		if line, why := firstNotJSON(child); line > 0 && !isKey {
			return line, why
		}
	}
	return 0, ""
}
