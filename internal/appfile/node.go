package appfile

import (
	"strings"

	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/format/yamlfile"
)

type (
	node  = yamlfile.Node
	entry = yamlfile.Entry
	place = yamlfile.Place
)

// nameOf returns the text of a value that declares a name.
func nameOf(n *node) (string, error) {
	name, err := n.Scalar("a name")
	if err == nil && !expr.IsName(name) {
		err = n.Errorf("%q cannot be a name: use letters, digits and _, and no digit first", name)
	}
	return name, err
}

// yamlFloats are YAML's spellings of the floats that have no digits.
var yamlFloats = map[string]string{".inf": "inf", "+.inf": "inf", "-.inf": "-inf", ".nan": "nan"}

func syntaxOf(n *node) (*expr.Syntax, error) {
	text, err := n.Scalar("a number or an expression")
	if err != nil {
		return nil, err
	}
	if ours, ok := yamlFloats[strings.ToLower(text)]; ok {
		text = ours
	}
	syntax, err := expr.Parse(text)
	return syntax, n.Wrap(err)
}
