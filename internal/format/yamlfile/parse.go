// Package yamlfile reads the YAML files that people write, however their editor
// saved them, into a tree of text in which every value knows its line. What the
// values mean is left to the caller. Every error matches invalid.Err.
package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"gopkg.in/yaml.v3"
)

// These bound the time of parsing, and the tree, which aliases of aliases would
// grow without limit. The longest file holds some 100,000 calls.
const (
	maxFileBytes = 4 << 20
	maxKeyBytes  = 1 << 10
	maxNodes     = 1 << 20
	maxDepth     = 100
)

// document turns the text of one file into nodes.
type document struct {
	file  string
	lines []string
	// The size of the tree so far, and the depth of the value in hand.
	nodes, textBytes, depth int
	// mayHaveTags spares most files a look at the source of every value.
	mayHaveTags bool
	// cursor is where the source was last looked at, so that a long line is walked once.
	cursor struct{ line, column, offset int }
	open   map[*yaml.Node]bool // the targets of the aliases being expanded
}

// Parse returns the one document in content. The name of the file is for errors,
// and keys tells the author of an empty file what belongs there, as in "cpu and gpus".
func Parse(file string, content []byte, keys string) (*Node, error) {
	if len(content) > maxFileBytes {
		return nil, Place{File: file}.Errorf("the file is over %d MiB; put data in files of its own, and steps in loops", maxFileBytes>>20)
	}
	text := Normalize(content)
	d := &document{file: file, lines: strings.SplitAfter(text, "\n"), open: map[*yaml.Node]bool{}}
	d.mayHaveTags = strings.Count(text, "!") > strings.Count(text, "!=")
	roots, err := decode(text)
	switch {
	case err != nil:
		return nil, d.explain(err)
	case len(roots) == 0:
		return nil, d.at(1).Errorf("the file is empty; it should have %s", keys)
	case len(roots) > 1:
		return nil, d.at(roots[1].Line).Errorf("a second document starts here; the file must be one document, so remove the ---")
	}
	root, err := d.convert(roots[0])
	if err != nil {
		return nil, err
	}
	// Keys that start with x- only hold anchors.
	root.Entries = slices.DeleteFunc(root.Entries, func(e Entry) bool { return strings.HasPrefix(e.Key.Text, "x-") })
	return root, nil
}

func (d *document) at(line int) Place { return Place{d.file, line} }

// Normalize returns content as UTF-8 with plain line ends, whatever editor
// saved it. Bytes of another encoding are harmless in a comment, and make an
// error of their own anywhere that matters.
func Normalize(content []byte) string {
	text, _ := io.ReadAll(Decode(bytes.NewReader(content))) // it replaces what it cannot decode
	return strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00A0", " ").Replace(strings.ToValidUTF8(string(text), "\uFFFD"))
}

// decode returns the documents of text that are not empty.
func decode(text string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if root := doc.Content[0]; !isNull(root) {
			roots = append(roots, root)
		}
	}
}

func isNull(y *yaml.Node) bool { return y.Kind == yaml.ScalarNode && y.Tag == "!!null" }

var yamlPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// explain places a syntax error. The library often names the line where the
// enclosing block starts, or none, so this looks for the shortest run of lines
// that fails in the same way.
func (d *document) explain(err error) error {
	index := sort.Search(len(d.lines)-1, func(i int) bool {
		_, again := decode(strings.Join(d.lines[:i+1], ""))
		return again != nil && again.Error() == err.Error()
	})
	cause := yamlPrefix.ReplaceAllString(err.Error(), "")
	if hint := syntaxHint(d.lines[index]); hint != "" {
		cause += "; " + hint
	}
	return d.at(index+1).Errorf("this is not valid YAML: %s", cause)
}

func (d *document) convert(y *yaml.Node) (*Node, error) {
	n := &Node{Place: d.at(y.Line)}
	if d.nodes++; d.nodes > maxNodes {
		return nil, n.Errorf("with its aliases expanded, the file has over %d values; use a loop instead", maxNodes)
	}
	if d.textBytes += len(y.Value); d.textBytes > maxTextBytes {
		return nil, n.Errorf("with its aliases expanded, the file has over %d MiB of text", maxTextBytes>>20)
	}
	if d.depth++; d.depth > maxDepth {
		return nil, n.Errorf("values are nested over %d deep", maxDepth)
	}
	defer func() { d.depth-- }()
	if len(d.open) == 0 { // an alias's target was checked where it was written
		if err := d.checkQuotes(y); err != nil {
			return nil, err
		}
	}
	switch {
	case y.Kind == yaml.AliasNode:
		if d.open[y.Alias] {
			return nil, n.Errorf("the alias *%s contains itself", y.Value)
		}
		d.open[y.Alias] = true
		defer delete(d.open, y.Alias)
		return d.convert(y.Alias)
	case y.Kind == yaml.MappingNode:
		n.Kind = Mapping
		return n, d.convertEntries(n, y.Content)
	case y.Kind == yaml.SequenceNode:
		n.Kind = List
		for _, child := range y.Content {
			item, err := d.convert(child)
			if err != nil {
				return nil, err
			}
			n.Items = append(n.Items, item)
		}
	case !isNull(y):
		n.Kind, n.Text = Scalar, strings.TrimSpace(y.Value)
	}
	return n, nil
}

// convertEntries keeps the order of the file, in which a param may use those
// above it. A key that is written out beats one that a merge key brings in.
func (d *document) convertEntries(n *Node, content []*yaml.Node) error {
	written, position := map[string]int{}, map[string]int{}
	add := func(e Entry, replace bool) {
		if at, ok := position[e.Key.Text]; !ok {
			position[e.Key.Text], n.Entries = len(n.Entries), append(n.Entries, e)
		} else if replace {
			n.Entries[at] = e
		}
	}
	for i := 0; i < len(content); i += 2 {
		key, err := d.convert(content[i])
		if err != nil {
			return err
		}
		name, err := key.Scalar("a key")
		if err != nil {
			return err
		}
		if len(name) > maxKeyBytes {
			return key.Errorf("the key %.20q… is over %d bytes long", name, maxKeyBytes)
		}
		value, err := d.convert(content[i+1])
		if err != nil {
			return err
		}
		if line, ok := written[name]; ok {
			return key.Errorf("the key %q is repeated; it is also on line %d", name, line)
		}
		written[name] = key.Line
		if content[i].Tag != "!!merge" {
			add(Entry{key, value}, true)
			continue
		}
		for _, source := range value.List() {
			entries, err := source.Mapping("*base")
			if err != nil {
				return err
			}
			for _, e := range entries {
				add(e, false)
			}
		}
	}
	return nil
}
