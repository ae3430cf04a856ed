package yamlfile

import (
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/suggest"
)

// Kind is the form of a value.
type Kind int

// The kinds of value.
const (
	Null Kind = iota
	Scalar
	List
	Mapping
)

func (k Kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "a mapping"}[k]
}

// Node is a YAML value with its aliases and merge keys resolved. A scalar keeps
// its text: YAML's guesses at types, such as that "on" is true, play no part.
//
// A nil *Node stands for a key that is absent. As a list or a mapping it is
// empty, like a key with no value.
type Node struct {
	Place
	Kind    Kind
	Text    string  // of a scalar
	Items   []*Node // of a list
	Entries []Entry // of a mapping, in the order of the file
}

// Entry is a key, which is a scalar, and its value.
type Entry struct{ Key, Value *Node }

// Empty reports whether the key is absent or has no value.
func (n *Node) Empty() bool { return n == nil || n.Kind == Null }

// Scalar returns the text of a single value; what says what it should be.
func (n *Node) Scalar(what string) (string, error) {
	if n.Kind != Scalar {
		return "", n.Errorf("expected %s, found %v", what, n.Kind)
	}
	return n.Text, nil
}

// List returns the items of a list. Any other value is a list of one.
func (n *Node) List() []*Node {
	switch {
	case n.Empty():
		return nil
	case n.Kind == List:
		return n.Items
	default:
		return []*Node{n}
	}
}

// Mapping returns the entries of a mapping; example shows what one looks like.
func (n *Node) Mapping(example string) ([]Entry, error) {
	if n.Empty() {
		return nil, nil
	}
	if n.Kind != Mapping {
		return nil, n.Errorf("expected a mapping such as %s, found %v", example, n.Kind)
	}
	return n.Entries, nil
}

// Fields returns a mapping that may have only the given keys, in any case.
func (n *Node) Fields(example string, keys ...string) (map[string]*Node, error) {
	entries, err := n.Mapping(example)
	fields := make(map[string]*Node, len(entries))
	for _, e := range entries {
		i := slices.IndexFunc(keys, func(key string) bool { return strings.EqualFold(key, e.Key.Text) })
		if i < 0 {
			return nil, e.Key.Wrap(suggest.Unknown("key", e.Key.Text, keys))
		}
		if fields[keys[i]] != nil {
			return nil, e.Key.Errorf("the key %q is repeated, in another case", keys[i])
		}
		fields[keys[i]] = e.Value
	}
	return fields, err
}

// Bool returns a value that is true or false, in any of YAML's spellings; what names it.
func (n *Node) Bool(what string) (bool, error) {
	text, err := n.Scalar("true or false")
	if err != nil {
		return false, err
	}
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	default:
		return false, n.Errorf("%s is true or false, not %q", what, text)
	}
}
