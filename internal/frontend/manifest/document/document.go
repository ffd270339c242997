// Package document splits YAML or JSON text into its top-level values, as JSON, and reads
// them into Go types. Its errors name the line, counted from the top of the file, or the field.
package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// maxYAMLBytes bounds one YAML document, with its aliases written out. YAML
// takes far more memory to read than JSON.
const maxYAMLBytes = 128 << 20

// A Document is one top-level value of a file, as JSON.
type Document struct {
	File string
	Line int
	JSON []byte
	// Repeated tells of keys that the YAML gives twice.
	Repeated string
}

// Origin returns the file and the line at which the document begins.
func (d Document) Origin() string { return fmt.Sprintf("%s:%d", d.File, d.Line) }

// Empty reports whether the document holds nothing but comments.
func (d Document) Empty() bool { return string(d.JSON) == "null" }

var newline = []byte("\n")

// Split splits a file. Text that only begins like JSON may be YAML's flow style.
func Split(file string, text []byte) iter.Seq2[Document, error] {
	text = withPlainLineEnds(text)
	values, isJSON := jsonDocuments(file, text)
	return func(yield func(Document, error) bool) {
		if isJSON {
			for _, doc := range values {
				if !yield(doc, nil) {
					return
				}
			}
			return
		}
		for line, source := range yamlSources(text) {
			if !yield(yamlDocument(file, line, source)) {
				return
			}
		}
	}
}

// withPlainLineEnds also drops the byte order marks that joining files leaves.
func withPlainLineEnds(text []byte) []byte {
	for _, end := range []string{"\r\n", "\r", "\n\ufeff"} {
		if bytes.Contains(text, []byte(end)) {
			text = bytes.ReplaceAll(text, []byte(end), newline)
		}
	}
	return text
}

// WithWholeNumbers writes numbers such as 3.0 and 1e2 as integers, as kubectl
// does before it sends an object.
func WithWholeNumbers(data []byte) []byte {
	var value any
	if kjson.UnmarshalCaseSensitivePreserveInts(data, &value) != nil {
		return data
	}
	rewritten, _ := json.Marshal(value) // it was read from JSON
	return rewritten
}

func jsonDocuments(file string, text []byte) (docs []Document, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for line, counted := 1, 0; ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return docs, errors.Is(err, io.EOF)
		}
		start := int(decoder.InputOffset()) - len(value)
		line, counted = line+bytes.Count(text[counted:start], newline), start
		docs = append(docs, Document{File: file, Line: line, JSON: value})
	}
}

// yamlSources yields each document's text with the number of its first line.
// YAML allows a marker at the start of a line nowhere but between documents.
func yamlSources(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		start, end, first, number := 0, 0, 1, 0
		for line := range bytes.Lines(text) {
			number++
			if rest, ok := cutMarker(line); ok {
				if !yield(first, text[start:end]) {
					return
				}
				start, first = end+len(line), number+1
				if len(bytes.TrimSpace(rest)) > 0 {
					start, first = end+len(line)-len(rest), number
				}
			} else if start == end && bytes.HasPrefix(line, []byte("%")) {
				start, first = end+len(line), number+1 // a directive, such as %YAML 1.2
			}
			end += len(line)
		}
		yield(first, text[start:])
	}
}

func cutMarker(line []byte) (rest []byte, ok bool) {
	if !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")) {
		return nil, false
	}
	rest = line[len("---"):]
	return bytes.TrimLeft(rest, " \t"), len(rest) == 0 || bytes.ContainsAny(rest[:1], " \t\r\n")
}

func yamlDocument(file string, line int, source []byte) (Document, error) {
	doc := Document{File: file, Line: line}
	if expandedSize(source) > maxYAMLBytes {
		return doc, fmt.Errorf("%s: the YAML document is larger than the limit of %d MiB, aliases included; split it or use JSON", doc.Origin(), maxYAMLBytes>>20)
	}
	var err error
	if doc.JSON, err = yaml.YAMLToJSONStrict(source); err == nil {
		return doc, nil
	}
	// Again, padded so that messages count lines from the top of the file.
	source = append(bytes.Repeat(newline, line-1), source...)
	if doc.JSON, err = yaml.YAMLToJSON(source); err != nil {
		if err = withLine(source, err); bytes.Contains(source, []byte("{{")) {
			return doc, fmt.Errorf("%s: %w (if this is a Helm template, render it first with 'helm template')", file, err)
		}
		return doc, fmt.Errorf("%s: %w", file, err)
	}
	// Strict reading also objects to a key that overrides a merged one.
	if _, err = yaml.YAMLToJSONStrict(source); err != nil && !bytes.Contains(source, []byte("<<")) {
		_, lines, _ := strings.Cut(err.Error(), "\n")
		doc.Repeated = strings.Join(strings.Fields(lines), " ")
	}
	return doc, nil
}

var alias = regexp.MustCompile(`[\s\[,:]\*[\w-]`)

// expandedSize returns about how long a document is with its aliases written
// out. The parser bounds how many values they make, but not how many bytes.
func expandedSize(source []byte) int {
	var root yamlv3.Node
	if len(source) > maxYAMLBytes || !bytes.Contains(source, []byte("&")) || !alias.Match(source) || yamlv3.Unmarshal(source, &root) != nil {
		return len(source)
	}
	sizes := map[*yamlv3.Node]int{}
	var measure func(*yamlv3.Node) int
	measure = func(n *yamlv3.Node) int {
		if n.Kind == yamlv3.AliasNode {
			return sizes[n.Alias]
		}
		size := len(n.Value) + 1
		for _, child := range n.Content {
			size = min(size+measure(child), maxYAMLBytes+1)
		}
		if n.Anchor != "" {
			sizes[n] = size
		}
		return size
	}
	return measure(&root)
}
