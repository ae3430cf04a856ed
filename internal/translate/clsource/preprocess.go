package clsource

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// preprocessor implements the C preprocessor.
type preprocessor struct {
	source  *Source
	folders []string // for #include, after that of the including file
	macros  map[string]*macro
	once    map[string]bool // the files that have said #pragma once
	// pending is text that is not yet expanded. It waits for the next directive that
	// may change a macro, since a macro's arguments may span conditionals.
	pending, output tokens
	spent, depth    int
}

// Beyond these, a source is taken to be expanding or including without end.
const maxTokens, maxIncludeDepth = 1 << 21, 100

func (p *preprocessor) spend(at position, n int) error {
	if p.spent += n; p.spent > maxTokens {
		return at.errorf("the source grows beyond %d tokens", maxTokens)
	}
	return nil
}

func (p *preprocessor) flush() error {
	expanded, err := p.expand(p.pending)
	p.pending, p.output = nil, append(p.output, expanded...)
	return err
}

// conditional is an #if that is still open.
type conditional struct {
	at position
	// taking is set in the branch that is compiled, and taken from there on.
	taking, taken bool
}

func (p *preprocessor) file(path, text string) error {
	lines, err := scan(path, text)
	var open []conditional
	for i := 0; i < len(lines) && err == nil; i++ {
		line := lines[i]
		switch {
		case line.is(0, "#") && line.is(1, "if", "ifdef", "ifndef", "elif", "else", "endif"):
			open, err = p.branch(open, line)
		case len(open) > 0 && !open[len(open)-1].taking:
		case !line.is(0, "#"):
			p.pending, err = append(p.pending, line...), p.spend(line[0].at, len(line))
		case len(line) > 1:
			err = p.directive(line[0].at, line[1].text, line[2:])
		}
	}
	if err == nil && len(open) > 0 {
		return open[len(open)-1].at.errorf("this conditional has no #endif")
	}
	return err
}

func (p *preprocessor) branch(open []conditional, line tokens) (_ []conditional, err error) {
	word, at := line[1].text, line[0].at
	if strings.HasPrefix(word, "if") {
		open = append(open, conditional{at: at, taken: len(open) > 0 && !open[len(open)-1].taking})
	} else if len(open) == 0 {
		return nil, at.errorf("#%s has no #if", word)
	}
	c := &open[len(open)-1]
	switch {
	case word == "endif":
		return open[:len(open)-1], nil
	case c.taken || word == "else":
		c.taking = !c.taken
	case len(line) == 2:
		err = at.errorf("#%s needs a condition", word)
	case word == "ifdef" || word == "ifndef":
		c.taking = (p.macros[line[2].text] != nil) == (word == "ifdef")
	default:
		c.taking, err = p.holds(line[2:])
	}
	c.taken = c.taken || c.taking
	return open, err
}

func (p *preprocessor) holds(condition tokens) (bool, error) {
	expanded, err := p.expand(p.answerQueries(condition))
	if err != nil {
		return false, err
	}
	value, err := evaluate(p.answerQueries(expanded), func(name string) (int64, bool) { return truth(name == "true"), true })
	if err != nil {
		return false, condition[0].at.errorf("in the condition %s: %w", condition, err)
	}
	return value != 0, nil
}

// answerQueries replaces defined(X), and denies clang's __has_feature(X) and the like.
func (p *preprocessor) answerQueries(ts tokens) (out tokens) {
	for i := 0; i < len(ts); i++ {
		t := ts[i]
		if (t.text == "defined" || strings.HasPrefix(t.text, "__has_") && p.macros[t.text] == nil) && i+1 < len(ts) {
			operand := ts[i+1 : i+2]
			if ts.is(i+1, "(") {
				operand = ts.inside(i + 1)
			}
			answer := "0"
			if t.text == "defined" && p.macros[operand.String()] != nil {
				answer = "1"
			}
			t.kind, t.text, i = number, answer, ts.next(i+1)-1
		}
		out = append(out, t)
	}
	return out
}

func (p *preprocessor) directive(at position, word string, rest tokens) (err error) {
	switch {
	case word == "pragma" && rest.is(0, "once"):
		p.once[at.file] = true
		return nil
	case word == "pragma":
		if rest.is(0, "unroll") {
			rest, err = p.expand(rest)
		}
		p.pending = append(p.pending, token{kind: verbatim, text: "#pragma " + rest.String(), at: at})
		return err
	case word == "error":
		return at.errorf("#error %s", rest)
	case word == "warning" || word == "line" || firstToken(word).kind == number:
		return nil
	}
	if err := p.flush(); err != nil {
		return err
	}
	switch word {
	case "define":
		return p.define(at, rest)
	case "undef":
		delete(p.macros, rest.String())
		return nil
	case "include":
		return p.include(at, rest)
	}
	return at.errorf("unknown directive #%s", word)
}

func (p *preprocessor) include(at position, operand tokens) (err error) {
	if len(operand) > 0 && operand[0].kind == name {
		if operand, err = p.expand(operand); err != nil {
			return err
		}
	}
	spelt := operand.String()
	angled := strings.HasPrefix(spelt, "<")
	file := strings.ReplaceAll(strings.Trim(spelt, `"<> `), `\`, "/")
	if file == "" || file == spelt {
		return at.errorf(`#include needs a "file"`)
	}
	if p.depth++; p.depth > maxIncludeDepth {
		return at.errorf("%s includes itself without end", file)
	}
	defer func() { p.depth-- }()
	folders := slices.Compact(append([]string{filepath.Dir(at.file)}, p.folders...))
	for _, folder := range folders {
		path := resolve(folder, file)
		if p.once[path] {
			return nil
		}
		switch text, err := p.source.read(path); {
		case err == nil && p.source.Language == CUDA && p.isToolkit(folder):
			angled = true
		case err == nil:
			return p.file(path, string(text))
		case !errors.Is(err, fs.ErrNotExist):
			return at.errorf("%w", err)
		}
	}
	switch {
	case p.source.Language != CUDA:
	case slices.Contains(hostHeaders, file):
		return nil
	case angled || slices.Contains(standardHeaders, file):
		p.pending = append(p.pending, token{kind: verbatim, text: "#include <" + file + ">", at: at})
		return nil
	}
	return at.errorf("there is no file %s in %s; name its folder under include", file, strings.Join(folders, ", "))
}

// isToolkit reports whether a folder holds NVIDIA's headers, which only NVIDIA's compiler can read.
func (p *preprocessor) isToolkit(folder string) bool {
	_, err := p.source.read(filepath.Join(folder, "cuda_runtime.h"))
	return err == nil
}

func resolve(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}
