// Package commitment reads commitments.yaml, in which users state the cluster's share of their
// Savings Plans and Reserved Instances, and turns it into the planner's [model.Commitment].
//
// [Parse] checks what the text alone can tell, and [File.Check] what takes the region's catalogue.
// A file that fails either is not used at all, since half a file would price the fleet wrongly
// too. [File.Resolve] never fails, so a file that was once good can stay in force.
package commitment

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
)

// The file is the value of Key in the ConfigMap of that name.
const (
	ConfigMapName = "dovetail-commitments"
	Key           = "commitments.yaml"
)

// The file's two lists.
const (
	SavingsPlans      = "savingsPlans"
	ReservedInstances = "reservedInstances"
)

// MaxEntries bounds both lists together, since every price that the planner works out goes
// through them. MaxBytes bounds the text, which is saved with the controller's memory.
const (
	MaxEntries = 200
	MaxBytes   = 64 << 10
)

// A File is a parsed commitments.yaml. Its zero value states no commitment.
type File struct {
	entries []entry
}

// NewConfigMap returns the ConfigMap that holds a file.
func NewConfigMap(namespace, text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: ConfigMapName}, Data: map[string]string{Key: text}}
}

// Text returns the file in a ConfigMap.
func Text(configMap *corev1.ConfigMap) (string, error) {
	if text, ok := configMap.Data[Key]; ok {
		return text, nil
	}
	// That is where `kubectl create configmap --from-file` puts a file in UTF-16.
	if data, ok := configMap.BinaryData[Key]; ok {
		text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
		return string(text), err
	}
	return "", errors.New("the ConfigMap has no key " + Key)
}

// Parse reads a file. It returns either that, or one error for each bad entry, which begins
// with the entry's name, such as savingsPlans[1].
func Parse(text string) (*File, []error) {
	top, err := parseTop(text)
	if err != nil {
		return nil, []error{err}
	}
	var f File
	var problems []error
	owners := map[string]string{}
	for _, list := range []string{SavingsPlans, ReservedInstances} {
		for i, item := range top[list] {
			e := entry{name: fmt.Sprintf("%s[%d]", list, i), isPlan: list == SavingsPlans}
			if err := e.parse(item); err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", e.name, err))
			} else if owner := owners[e.id]; owner != "" && e.id != "" {
				problems = append(problems, fmt.Errorf("%s: id %s is also that of %s", e.name, e.id, owner))
			} else {
				owners[e.id], f.entries = e.name, append(f.entries, e)
			}
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return &f, nil
}

// parseTop checks all but the entries, and returns those by list.
func parseTop(text string) (map[string][]*yaml.Node, error) {
	document, err := onlyDocument(text)
	if err != nil {
		return nil, err
	}
	fields, err := fieldsOf(document, "version", SavingsPlans, ReservedInstances)
	if err != nil {
		return nil, err
	}
	if version := fields["version"]; version == nil {
		return nil, errNoVersion
	} else if n, err := parseCount(version.Value); err != nil || n != 1 {
		return nil, fmt.Errorf("version is %s, and this program reads version 1", quote(version.Value))
	}
	lists := map[string][]*yaml.Node{}
	for _, name := range []string{SavingsPlans, ReservedInstances} {
		if list := fields[name]; list != nil {
			if list.Kind != yaml.SequenceNode {
				return nil, fmt.Errorf("%s: want a list, with a dash before each entry", name)
			}
			lists[name] = list.Content
		}
	}
	if n := len(lists[SavingsPlans]) + len(lists[ReservedInstances]); n > MaxEntries {
		return nil, fmt.Errorf("there are %d entries, and the limit is %d: add up those that are alike", n, MaxEntries)
	}
	return lists, nil
}

var errNoVersion = errors.New("the line `version: 1` is missing")

// onlyDocument passes over empty documents, such as a last --- leaves.
func onlyDocument(text string) (*yaml.Node, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("the file is larger than the limit of %d KiB", MaxBytes>>10)
	}
	var found *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && found == nil:
			return nil, errNoVersion
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, err
		case isNull(document.Content[0]):
		case found != nil:
			return nil, fmt.Errorf("line %d: a second YAML document begins, and there may be only one", document.Line)
		default:
			found = document.Content[0]
		}
	}
}

// IDs returns the IDs that the file names, in its order.
func (f *File) IDs() cloud.CommitmentIDs {
	var ids cloud.CommitmentIDs
	for _, e := range f.entries {
		switch {
		case e.id == "":
		case e.isPlan:
			ids.SavingsPlans = append(ids.SavingsPlans, e.id)
		default:
			ids.ReservedInstances = append(ids.ReservedInstances, e.id)
		}
	}
	return ids
}
