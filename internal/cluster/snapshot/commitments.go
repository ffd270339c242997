package snapshot

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/commitment"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Commitments is what the store makes of the ConfigMap in which users state their commitments.
type Commitments struct {
	// ConfigMap has only its name, namespace and UID. It is nil if there is none.
	ConfigMap *corev1.ConfigMap
	// File is the one in force. It is never nil.
	File *commitment.File
	// LastGood is the text that belongs in [model.Memory.Commitments].
	LastGood string
	// Warnings tells of bad entries, and of IDs that AWS does not confirm.
	Warnings []model.Cause
}

// commitmentState holds that ConfigMap and its effect.
type commitmentState struct {
	configMap *corev1.ConfigMap
	stated    parsedFile
	// unreadable reports that there may be a ConfigMap although the store has none.
	unreadable bool
	edited     bool
	// result and shown follow from the fields above and from these.
	remembered parsedFile
	inventory  *cloud.Inventory
	result     Commitments
	shown      []*model.Commitment
}

// A parsedFile has a file, or else its problems, or else is zero.
type parsedFile struct {
	text     string
	file     *commitment.File
	problems []error
}

func parseFile(text string) parsedFile {
	file, problems := commitment.Parse(text)
	return parsedFile{text, file, problems}
}

// setCommitments takes the ConfigMap in any namespace. Callers give only the controller's.
func (s *Store) setCommitments(configMap *corev1.ConfigMap) {
	text, err := commitment.Text(configMap)
	stated := parsedFile{problems: []error{err}}
	if err == nil {
		stated = parseFile(text)
	}
	identity := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: configMap.Namespace, Name: configMap.Name, UID: configMap.UID}}
	s.set(kindConfigMap, configMap, func(key) { s.commitments.put(identity, stated) })
}

func (c *commitmentState) put(configMap *corev1.ConfigMap, stated parsedFile) {
	c.configMap, c.stated, c.edited = configMap, stated, true
}

// SetCommitmentsUnreadable tells whether the ConfigMap of commitments cannot be read. While it
// cannot, its absence is no deletion, and the last good file stays in force.
func (s *Store) SetCommitmentsUnreadable(unreadable bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commitments.unreadable, s.commitments.edited = unreadable, true
}

// Commitments returns the state of the users' file. The caller must not change what it refers to.
func (s *Store) Commitments() Commitments {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refreshCommitments()
	return s.commitments.result
}

func (s *Store) refreshCommitments() {
	c := &s.commitments
	if !c.edited && c.inventory == s.inventory && c.remembered.text == s.memory.Commitments {
		return
	}
	if c.remembered.text != s.memory.Commitments {
		c.remembered = parseFile(s.memory.Commitments)
	}
	c.edited, c.inventory = false, s.inventory
	c.result = c.choose()
	resolved, warnings := c.result.File.Resolve(s.inventory)
	c.result.Warnings = append(c.result.Warnings, warnings...)
	if !reflect.DeepEqual(c.shown, resolved) {
		c.shown, s.changed = resolved, true
	}
	var notices []model.Notice
	for _, cause := range c.result.Warnings {
		notices = append(notices, model.Notice{Kind: "ConfigMap", Name: commitment.ConfigMapName, Warning: true, Cause: cause})
	}
	s.putNotices(ref{kindConfigMap, key{name: commitment.ConfigMapName}}, notices)
}

// choose puts the stated file in force if it is good, and otherwise the remembered one.
func (c *commitmentState) choose() Commitments {
	result := Commitments{ConfigMap: c.configMap, File: &commitment.File{}}
	if c.configMap == nil && !c.unreadable {
		return result
	}
	instead := "nodes are planned at list prices"
	if result.LastGood = c.remembered.text; c.remembered.file != nil {
		result.File, instead = c.remembered.file, "the last good one stays in force"
	}
	problems := c.stated.problems
	if file, cat := c.stated.file, c.inventory.Catalog; file != nil && cat == nil {
		// Nothing is planned without a catalogue, and the file's IDs can be read meanwhile.
		result.File = file
	} else if file != nil {
		if problems = file.Check(cat); len(problems) == 0 {
			result.File, result.LastGood = file, c.stated.text
		}
	}
	for _, problem := range problems {
		result.Warnings = append(result.Warnings, model.Cause{Reason: model.BadCommitments, Subject: instead, Detail: problem.Error()})
	}
	return result
}
