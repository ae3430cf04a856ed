package front

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/tandemrt/tandem/internal/suggest"
)

const (
	directivePrefix = "//tandem:"
	kernelDirective = directivePrefix + "kernel"
)

// marked is a kernel's function, and what its directives say.
type marked struct {
	*ast.FuncDecl
	// own is the body as written. The function's starts with a statement for each
	// expression of a directive, so that those are checked in its scope.
	own         []ast.Stmt
	independent bool
	relaxed     bool
	group       []ast.Expr
	constants   []*ast.Ident
	reductions  []reduceClause
	regions     []regionClause
	words       []string // of the directives that change the code
}

type reduceClause struct {
	arrays             []*ast.Ident
	operator, identity *ast.Ident // identity is nil for a built-in operator
}

type regionClause struct {
	array *ast.Ident
	sides []side
}

// side is from:to, either of which may be nil, or a single index.
type side struct {
	from, to ast.Expr
	single   bool
}

// snippet is a part of a directive.
type snippet struct {
	text string
	pos  token.Pos
}

func (s snippet) Pos() token.Pos { return s.pos }
func (s snippet) End() token.Pos { return s.pos + token.Pos(len(s.text)) }

func (s snippet) slice(from, to int) snippet {
	text := strings.TrimLeftFunc(s.text[from:to], unicode.IsSpace)
	return snippet{strings.TrimSpace(text), s.pos + token.Pos(to-len(text))}
}

// split cuts at each separator that is outside brackets.
func (s snippet) split(separator string) (parts []snippet) {
	depth, start := 0, 0
	for i, r := range s.text {
		switch {
		case r == '(' || r == '[':
			depth++
		case r == ')' || r == ']':
			depth--
		case depth == 0 && i >= start && strings.HasPrefix(s.text[i:], separator):
			parts, start = append(parts, s.slice(start, i)), i+len(separator)
		}
	}
	return append(parts, s.slice(start, len(s.text)))
}

// directives holds how each is read, and an example of it.
var directives = map[string]struct {
	read    func(*directiveReader, snippet)
	example string
}{
	kernelDirective:                 {func(*directiveReader, snippet) {}, ""},
	directivePrefix + "independent": {func(r *directiveReader, _ snippet) { r.independent = true }, ""},
	directivePrefix + "relaxed":     {(*directiveReader).readRelaxed, ""},
	directivePrefix + "group":       {(*directiveReader).readGroup, "16, 16"},
	directivePrefix + "constant":    {func(r *directiveReader, s snippet) { r.constants = append(r.constants, r.names(s)...) }, "radius, mode"},
	directivePrefix + "reduce":      {(*directiveReader).readReduce, "total: sum (or min, max, or OPERATOR from IDENTITY)"},
	directivePrefix + "region":      {(*directiveReader).readRegion, "x[i-2 : i+3]"},
}

// findKernels also refuses the directives that would otherwise do nothing.
func (p *Package) findKernels(f *ast.File) error {
	kernels := map[*ast.CommentGroup]*marked{}
	for _, d := range f.Decls {
		fn, ok := d.(*ast.FuncDecl)
		if ok && fn.Doc != nil && slices.ContainsFunc(fn.Doc.List, func(c *ast.Comment) bool { return directive(c) == kernelDirective }) {
			k := &marked{FuncDecl: fn}
			if fn.Body != nil {
				k.own = fn.Body.List
			}
			p.kernels, kernels[fn.Doc] = append(p.kernels, k), k
		}
	}
	for _, group := range f.Comments {
		for _, c := range group.List {
			word := directive(c)
			d, known := directives[word]
			switch {
			case word == "":
				continue
			case !known:
				return p.errorf(c, "%v", suggest.Unknown("directive", word, slices.Sorted(maps.Keys(directives))))
			case kernels[group] == nil:
				return p.errorf(c, "%s marks no kernel: put it directly above a function that has the line %s", word, kernelDirective)
			}
			text, _, _ := strings.Cut(c.Text[len(word):], "//")
			r := directiveReader{Package: p, marked: kernels[group], example: strings.TrimSpace(word + " " + d.example)}
			if d.read(&r, snippet{text, c.Pos() + token.Pos(len(word))}.slice(0, len(text))); r.err != nil {
				return r.err
			}
			if d.example != "" {
				r.words = append(r.words, word, strings.Join(strings.Fields(text), ""))
			}
		}
	}
	return nil
}

func directive(c *ast.Comment) string {
	if !strings.HasPrefix(c.Text, directivePrefix) {
		return ""
	}
	return strings.Fields(c.Text)[0]
}

// directiveReader reads one directive, and keeps the first error.
type directiveReader struct {
	*Package
	*marked
	example string
	err     error
}

func (r *directiveReader) fail(at snippet, why string) {
	if r.err == nil {
		r.err = r.errorf(at, "%s: write it as in %s", why, r.example)
	}
}

func (r *directiveReader) name(s snippet) *ast.Ident {
	if !token.IsIdentifier(s.text) {
		r.fail(s, "expected a name")
	}
	return &ast.Ident{NamePos: s.pos, Name: s.text}
}

func (r *directiveReader) names(s snippet) (list []*ast.Ident) {
	for _, part := range s.split(",") {
		list = append(list, r.name(part))
	}
	return list
}

// expr parses an expression as if it stood alone at its place in the file.
func (r *directiveReader) expr(s snippet) ast.Expr {
	at := r.fset.Position(s.pos)
	text := strings.Repeat("\n", at.Line-1) + strings.Repeat(" ", at.Column-1) + s.text
	e, err := parser.ParseExprFrom(r.fset, at.Filename, text, parser.SkipObjectResolution)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		r.fail(s, list[0].Msg)
	} else if r.Body != nil {
		use := &ast.AssignStmt{Lhs: []ast.Expr{&ast.Ident{NamePos: e.Pos(), Name: "_"}}, Tok: token.ASSIGN, Rhs: []ast.Expr{e}}
		r.Body.List = slices.Concat([]ast.Stmt{use}, r.Body.List)
	}
	return e
}

func (r *directiveReader) readRelaxed(s snippet) {
	if s.text != "" {
		r.fail(s, "the directive has no arguments")
	}
	r.relaxed, r.words = true, append(r.words, r.example)
}

func (r *directiveReader) readGroup(s snippet) {
	sides := s.split(",")
	if r.group != nil || len(sides) > 3 {
		r.fail(s, "a group has one shape, of one to three sides")
	}
	for _, side := range sides {
		r.group = append(r.group, r.expr(side))
	}
}

func (r *directiveReader) readReduce(s snippet) {
	halves := s.split(":")
	if len(halves) != 2 {
		r.fail(s, "expected arrays, a colon and an operator")
		return
	}
	how := halves[1].split(" from ")
	clause := reduceClause{arrays: r.names(halves[0]), operator: r.name(how[0])}
	if len(how) == 2 {
		clause.identity = r.name(how[1])
	} else if _, builtin := builtinReductions[halves[1].text]; !builtin {
		r.fail(halves[1], "an operator of your own needs its identity")
	}
	r.reductions = append(r.reductions, clause)
}

func (r *directiveReader) readRegion(s snippet) {
	for _, part := range s.split(",") {
		open := strings.Index(part.text, "[")
		if open < 0 || !strings.HasSuffix(part.text, "]") {
			r.fail(part, "expected an array and its indices")
			return
		}
		clause := regionClause{array: r.name(part.slice(0, open))}
		for _, text := range part.slice(open+1, len(part.text)-1).split(",") {
			ends := text.split(":")
			d := side{single: len(ends) == 1}
			if len(ends) > 2 {
				r.fail(text, "a region has no step")
			}
			if d.single || ends[0].text != "" {
				d.from = r.expr(ends[0])
			}
			if !d.single && ends[1].text != "" {
				d.to = r.expr(ends[1])
			}
			clause.sides = append(clause.sides, d)
		}
		r.regions = append(r.regions, clause)
	}
}

// helpers returns the names, at the package's level, that only directives mention.
func (m *marked) helpers() (names []*ast.Ident) {
	for _, clause := range m.reductions {
		if clause.identity != nil {
			names = append(names, clause.operator, clause.identity)
		}
	}
	return names
}
