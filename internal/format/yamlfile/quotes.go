package yamlfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// This file finds the expressions that YAML misreads for want of quotes.

var harmlessTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!seq", "!!map", "!!merge"}

// checkQuotes looks at a node that parsed, but perhaps not as it was meant.
func (d *document) checkQuotes(y *yaml.Node) error {
	// The parser drops a lone "!" without trace, so only the source can tell.
	meant := y.Style&yaml.TaggedStyle != 0 && slices.Contains(harmlessTags, y.Tag)
	if d.mayHaveTags && y.Kind == yaml.ScalarNode && !meant {
		if source := d.sourceAt(y); strings.HasPrefix(source, "!") {
			return d.at(y.Line).Errorf("YAML takes a leading ! for a tag; put the expression in quotes: %q", expressionIn(source))
		}
	}
	inFlow := y.Style&yaml.FlowStyle != 0
	for i, child := range y.Content {
		if child.Kind != yaml.ScalarNode || child.Style != 0 {
			continue
		}
		isKey := y.Kind == yaml.MappingNode && i%2 == 0
		if isKey && inFlow && strings.Contains(child.Value, ":") && isNull(y.Content[i+1]) && !unclosed(child.Value) {
			return d.at(child.Line).Errorf("YAML needs a space after the colon: %s", strings.Replace(child.Value, ":", ": ", 1))
		}
		if !unclosed(child.Value) || !isKey && !inFlow {
			continue
		}
		// If the brackets never close, the expression's own error is the better one.
		if whole := expressionIn(d.sourceAt(child)); !unclosed(whole) && whole != child.Value {
			culprit := "the comma"
			if !strings.HasPrefix(strings.TrimSpace(strings.TrimPrefix(whole, child.Value)), ",") {
				culprit = `": "`
			}
			return d.at(child.Line).Errorf("YAML cuts this expression at %s; put it in quotes: %q", culprit, whole)
		}
	}
	return nil
}

// sourceAt returns the rest of the line from where y starts.
func (d *document) sourceAt(y *yaml.Node) string {
	if y.Line < 1 || y.Line > len(d.lines) {
		return ""
	}
	line, at := d.lines[y.Line-1], &d.cursor
	if at.line != y.Line || at.column > y.Column {
		at.line, at.column, at.offset = y.Line, 1, 0
	}
	for ; at.column < y.Column && at.offset < len(line); at.column++ {
		_, size := utf8.DecodeRuneInString(line[at.offset:])
		at.offset += size
	}
	return line[at.offset:]
}

func unclosed(text string) bool {
	return strings.Count(text, "(")+strings.Count(text, "[") > strings.Count(text, ")")+strings.Count(text, "]")
}

// expressionIn returns the expression with which source starts: all up to a
// comment, or to a comma or a closing bracket that is not its own.
func expressionIn(source string) string {
	depth := 0
	for i, r := range source {
		switch {
		case r == '(' || r == '[':
			depth++
		case (r == ')' || r == ']') && depth > 0:
			depth--
		case r == '#' || depth == 0 && strings.ContainsRune(",]}", r):
			return strings.TrimSpace(source[:i])
		}
	}
	return strings.TrimSpace(source)
}

var (
	quoted = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	// valueStart matches up to each place on a line where a value may begin.
	valueStart = regexp.MustCompile(`^\s*-\s+|:\s+[\[{]*|,\s*`)
)

// syntaxHint returns the likely remedy for a line that is not valid YAML, or "".
func syntaxHint(line string) string {
	if indent := line[:len(line)-len(strings.TrimLeft(line, " \t-"))]; strings.Contains(indent, "\t") {
		return "indent with spaces, not tabs"
	}
	if strings.HasPrefix(line, "```") {
		return "remove the Markdown fence"
	}
	line, _, _ = strings.Cut(quoted.ReplaceAllString(line, `""`), "#")
	for _, match := range valueStart.FindAllStringIndex(line, -1) {
		value := expressionIn(line[match[1]:])
		bracket := strings.IndexAny(value, "([")
		if strings.HasPrefix(value, "!") || bracket > 0 && !strings.ContainsAny(value[:bracket], ":{") &&
			!unclosed(value) && strings.ContainsAny(value, "[:") {
			return fmt.Sprintf("put the expression in quotes: %q", value)
		}
	}
	if strings.Count(line, ": ") > 1 && !strings.Contains(line, "{") {
		return `a value that contains ": " needs quotes`
	}
	return ""
}
