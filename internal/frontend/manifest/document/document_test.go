package document_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest/document"
)

// split returns the documents that are not empty, up to the first error.
func split(text string) (docs []document.Document, err error) {
	for doc, err := range document.Split("f", []byte(text)) {
		if err != nil {
			return docs, err
		}
		if !doc.Empty() {
			docs = append(docs, doc)
		}
	}
	return docs, nil
}

// describe gives each document's line and JSON.
func describe(docs []document.Document) (lines []string) {
	for _, doc := range docs {
		lines = append(lines, fmt.Sprintf("%d %s", doc.Line, doc.JSON))
	}
	return lines
}

var goodTexts = []struct {
	name, text string
	want       []string
}{
	{"nothing", "", nil},
	{"only comments and markers", "# a\n---\n---\n# b\n...\n", nil},
	{"one document", "a: 1\nb: [x]\n", []string{`1 {"a":1,"b":["x"]}`}},
	{"two documents", "a: 1\n---\nb: 2", []string{`1 {"a":1}`, `3 {"b":2}`}},
	{"a value on the marker's line", "a: 1\n--- {b: 2}\n", []string{`1 {"a":1}`, `2 {"b":2}`}},
	{"an end marker", "a: 1\n...\nb: 2\n", []string{`1 {"a":1}`, `3 {"b":2}`}},
	{"a directive", "%YAML 1.2\n---\na: 1\n", []string{`3 {"a":1}`}},
	{"a marker inside a block of text", "a: |\n  ---\n  b\n", []string{`1 {"a":"---\nb\n"}`}},
	{"a key that begins like a marker", "a: 1\n---b: 2\n", []string{`1 {"---b":2,"a":1}`}},
	{"CRLF", "a: |\r\n  x\r\n---\r\nb: 2\r\n", []string{`1 {"a":"x\n"}`, `4 {"b":2}`}},
	{"CR", "a: 1\r---\rb: 2\r", []string{`1 {"a":1}`, `3 {"b":2}`}},
	{"the byte order mark of a joined file", "a: 1\n\ufeff---\nb: 2\n", []string{`1 {"a":1}`, `3 {"b":2}`}},
	{"anchors and merges", "a: &x {b: 1}\nc: {<<: *x, d: 2}\n", []string{`1 {"a":{"b":1},"c":{"b":1,"d":2}}`}},
	{"JSON values one after another", "{\"a\":1}{\"b\":2}\n\n[\n3]", []string{`1 {"a":1}`, `1 {"b":2}`, "3 [\n3]"}},
	{"JSON that YAML would refuse", "{\n\t\"a\": \"\\ud83d\\ude80\\/\"}", []string{"1 {\n\t\"a\": \"\\ud83d\\ude80\\/\"}"}},
	{"flow style that begins like JSON", `{"a": b}`, []string{`1 {"a":"b"}`}},
	{"JSON between markers", "{\"a\": 1}\n---\n{\"b\": 2}", []string{`1 {"a":1}`, `3 {"b":2}`}},
}

func TestSplit(t *testing.T) {
	for _, c := range goodTexts {
		t.Run(c.name, func(t *testing.T) {
			docs, err := split(c.text)
			if got := describe(docs); err != nil || !slices.Equal(got, c.want) {
				t.Errorf("got %q and %v, want %q", got, err, c.want)
			}
		})
	}
}

// aliasBomb is a short document that stands for some 300 MiB of text.
func aliasBomb() string {
	text := "a0: &a0 " + strings.Repeat("x", 300) + "\n"
	for i := range 6 {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	return text
}

var badTexts = []struct{ name, text, want string }{
	{"bad indentation", "a: 1\n---\nb:\n  c: 1\n   d: 2\n", "f: yaml: line 5: mapping values are not allowed"},
	{"a tab", "a:\n\tb: 1\n", "f: yaml: line 2: found character that cannot start any token"},
	{"a Helm template", "a: 1\n{{- if .Values.b }}\nb: 2\n", "render it first with 'helm template'"},
	{"an unknown anchor", "---\na: 1\nb: *c\nd: 1\n", "f: yaml: line 3: unknown anchor 'c'"},
	{"infinity", "a: 1\nb: .inf\n", "f: yaml: line 2: .inf is not a finite number"},
	{"a list as a key", "a: 1\n? [b]\n: 1\n", "f: yaml: line 2: a key must be text"},
	{"a control character", "a: 1\nb: \x1b\n", "f: yaml: line 2: control characters"},
	{"aliases past the limit", "---\n" + aliasBomb(), "f:2: the YAML document is larger than the limit of 128 MiB, aliases included"},
	{"nesting past the limit", strings.Repeat("[", 10_001), "exceeded max depth of 10000"},
}

func TestAnErrorNamesItsLineInTheFile(t *testing.T) {
	for _, c := range badTexts {
		t.Run(c.name, func(t *testing.T) {
			if _, err := split(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestARepeatedKeyIsReportedAndItsLastValueCounts(t *testing.T) {
	for _, c := range []struct{ text, json, repeated string }{
		{"---\na: 1\na: 2\n", `{"a":2}`, `line 3: key "a" already set in map`},
		{"a: &x {b: 1}\nc: {<<: *x, b: 2}\n", `{"a":{"b":1},"c":{"b":2}}`, ""},
	} {
		docs, err := split(c.text)
		if err != nil || len(docs) != 1 || string(docs[0].JSON) != c.json || docs[0].Repeated != c.repeated {
			t.Errorf("%q: got %+v and %v, want %s with %q", c.text, docs, err, c.json, c.repeated)
		}
	}
}

func TestWithWholeNumbers(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":3.0,"b":[1e2,30e-1]}`: `{"a":3,"b":[100,3]}`,
		`{"a":3.5,"b":"3.0"}`:       `{"a":3.5,"b":"3.0"}`,
		`9007199254740993`:          `9007199254740993`, // a float would lose its last digit
		`{"a":1e999}`:               `{"a":1e999}`,
	} {
		if got := document.WithWholeNumbers([]byte(text)); string(got) != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

var namesFile = regexp.MustCompile(`^f(:\d+)?: `)

func FuzzSplit(f *testing.F) {
	for _, c := range goodTexts {
		f.Add(c.text)
	}
	for _, c := range badTexts {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		docs, err := split(text)
		if err != nil {
			if !namesFile.MatchString(err.Error()) {
				t.Fatalf("the error %q does not begin with the file", err)
			}
			return
		}
		line, lastLine := 1, 1+strings.Count(text, "\n")+strings.Count(text, "\r")
		var values [][]byte
		for _, doc := range docs {
			if !json.Valid(doc.JSON) || len(bytes.TrimSpace(doc.JSON)) != len(doc.JSON) {
				t.Fatalf("%q is not one JSON value", doc.JSON)
			}
			if doc.Line < line || doc.Line > lastLine {
				t.Fatalf("a document begins at line %d, want %d to %d", doc.Line, line, lastLine)
			}
			line, values = doc.Line, append(values, doc.JSON)
		}
		again, err := split(string(bytes.Join(values, []byte("\n"))))
		if err != nil || !slices.EqualFunc(again, values, func(doc document.Document, value []byte) bool { return bytes.Equal(doc.JSON, value) }) {
			t.Fatalf("the values %q were read again as %q, with %v", values, describe(again), err)
		}
		if !strings.Contains(text, "\r") {
			if windows, err := split(strings.ReplaceAll(text, "\n", "\r\n")); err != nil || len(windows) != len(docs) {
				t.Fatalf("with CRLF, got %q and %v, want %q", describe(windows), err, describe(docs))
			}
		}
	})
}
