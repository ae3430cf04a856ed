// Package access reads declarations of what one work-item may touch, such as
// "read [id1, id0-1:id0+2]", and works out from them what a part of a launch
// touches and along which dimensions a launch may be cut. It runs nothing.
package access

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/suggest"
)

// Mode tells what is done with elements.
type Mode int

// The modes.
const (
	None Mode = iota
	Read
	Write
	Overwrite
	Reduce
)

// Writes reports whether the mode may change elements.
func (m Mode) Writes() bool { return m >= Write }

var modes = map[string]Mode{"none": None, "read": Read, "write": Write, "readwrite": Write, "overwrite": Overwrite, "reduce": Reduce}

var operators = []string{"sum", "min", "max"}

// Clause is a mode and a region, whose names have no values yet.
type Clause struct {
	Mode Mode
	// Operator is sum, min or max in the mode Reduce.
	Operator string
	// Text is the clause as it was written.
	Text    string
	entries []*expr.Syntax // nil for the whole array
	rank    int
	groups  bool
}

// HasRegion is false of a clause that stands for the whole array.
func (c Clause) HasRegion() bool { return c.entries != nil }

// Split cuts up any of the texts that is a list of clauses, with commas between them.
func Split(texts ...string) (clauses []string) {
	for _, text := range texts {
		from, depth := 0, 0
		for i, r := range text {
			switch {
			case r == '[':
				depth++
			case r == ']':
				depth--
			case r == ',' && depth == 0:
				clauses, from = append(clauses, text[from:i]), i+1
			}
		}
		clauses = append(clauses, text[from:])
	}
	return clauses
}

// Parse reads a clause: a mode, and then perhaps a region.
func Parse(text string) (Clause, error) {
	c := Clause{Text: strings.TrimSpace(text)}
	head, rest, hasRegion := strings.Cut(c.Text, "[")
	words := strings.Fields(strings.ToLower(head))
	if len(words) == 0 {
		return c, fmt.Errorf("%q has no mode; write, say, read [id0]", c.Text)
	}
	mode, known := modes[words[0]]
	switch c.Mode = mode; {
	case slices.Contains(operators, words[0]):
		return c, fmt.Errorf("%q has no mode; write reduce %s", c.Text, words[0])
	case !known:
		return c, suggest.Unknown("mode", words[0], []string{"read", "write", "readwrite", "overwrite", "reduce", "none"})
	case mode == Reduce && len(words) == 1:
		return c, fmt.Errorf("reduce needs an operator: reduce sum, reduce min or reduce max")
	case mode == Reduce:
		if c.Operator, words = words[1], words[1:]; !slices.Contains(operators, c.Operator) {
			return c, suggest.Unknown("operator", c.Operator, operators)
		}
	}
	switch {
	case len(words) > 1:
		return c, fmt.Errorf("in %q, only a region in brackets may follow the mode, as in read [id0]", c.Text)
	case !hasRegion:
		return c, nil
	case mode == None:
		return c, fmt.Errorf("%q: the mode none has no region", c.Text)
	}
	syntax, err := expr.Parse(words[0] + " [" + rest)
	if err != nil {
		return c, err
	}
	name, entries := syntax.Index()
	if name == "" || len(entries) == 0 || len(entries) > region.MaxRank {
		return c, fmt.Errorf("%q: a region is one pair of brackets with an entry for each dimension, as in [id1, id0-1:id0+2]", c.Text)
	}
	c.entries = entries
	for _, match := range idPattern.FindAllStringSubmatch(rest, -1) {
		c.rank, c.groups = max(c.rank, int(match[2][0]-'0')+1), c.groups || match[1] == "group"
	}
	return c, nil
}

var idPattern = regexp.MustCompile(`\b(id|group)([0-2])\b`)

// Rank returns the number of the launch's dimensions that the region implies.
func (c Clause) Rank() int { return c.rank }

// UsesGroups reports whether the region names the id of a work-group.
func (c Clause) UsesGroups() bool { return c.groups }

// CheckList returns an error if clauses cannot all be said of one array.
func CheckList(clauses []Clause) error {
	for _, c := range clauses {
		if first := clauses[0]; (c.Mode == None) != (first.Mode == None) || c.Operator != first.Operator {
			return fmt.Errorf("%q and %q exclude each other", first.Text, c.Text)
		}
	}
	return nil
}
