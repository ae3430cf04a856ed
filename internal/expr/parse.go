package expr

import (
	"errors"
	"fmt"
	"strings"
)

// maxLength bounds the source, and with it the depth of every recursion.
const maxLength = 1 << 14

type form int

const (
	literalForm form = iota // value
	nameForm                // word
	unaryForm               // word operand
	binaryForm              // operand word args[0]
	callForm                // operand(args)
	fieldForm               // operand.word
	indexForm               // operand[args]
	spanForm                // args[0]:args[1]:args[2], any of which may be nil
)

// Syntax is a parsed expression whose names have no meaning yet.
type Syntax struct {
	form    form
	source  string
	word    string
	value   Value
	operand *Syntax
	args    []*Syntax
}

// String returns the expression as it was written.
func (s *Syntax) String() string { return s.source }

// Name returns the expression if it is a bare name, and else "".
func (s *Syntax) Name() string {
	if s.form != nameForm {
		return ""
	}
	return s.word
}

// Call takes apart an expression of the form name(args…). For any other form
// the name is "".
func (s *Syntax) Call() (name string, args []*Syntax) {
	if s.form != callForm {
		return "", nil
	}
	return s.operand.Name(), s.args
}

// Binary takes apart an expression of the form x op y. For any other form op is "".
func (s *Syntax) Binary() (x *Syntax, op string, y *Syntax) {
	switch {
	case s.form == binaryForm:
		return s.operand, s.word, s.args[0]
	case s.form == unaryForm && (s.word == "+" || s.word == "-"):
		return &Syntax{form: literalForm, source: "0"}, s.word, s.operand
	}
	return nil, "", nil
}

// Index takes apart an expression of the form name[entries…]. For any other form
// the name is "".
func (s *Syntax) Index() (name string, entries []*Syntax) {
	if s.form != indexForm {
		return "", nil
	}
	return s.operand.Name(), s.args
}

// Span takes apart an entry of the form from:to:step. What is left out is nil.
func (s *Syntax) Span() (from, to, step *Syntax, ok bool) {
	if s.form != spanForm {
		return nil, nil, nil, false
	}
	return s.args[0], s.args[1], s.args[2], true
}

// Parse parses one expression.
func Parse(source string) (*Syntax, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("a value is missing")
	}
	if len(source) > maxLength {
		return nil, fmt.Errorf("an expression may have %d characters, and this one has %d", maxLength, len(source))
	}
	tokens, err := scan(source)
	if err != nil {
		return nil, fmt.Errorf("in %q: %w", source, err)
	}
	p := parser{source: source, tokens: tokens}
	s := p.binary(1)
	if p.peek().kind != endToken {
		p.expected("an operator")
	}
	if p.err != nil {
		return nil, fmt.Errorf("in %q: %w", source, p.err)
	}
	return s, nil
}

// After its first error a parser sees only the end, so that every loop stops.
type parser struct {
	source string
	tokens []token
	end    int // of the last token taken
	err    error
}

var precedence = map[string]int{
	"||": 1,
	"&&": 2,
	"==": 3, "!=": 3, "<": 3, "<=": 3, ">": 3, ">=": 3,
	"+": 4, "-": 4, "|": 4, "^": 4,
	"*": 5, "/": 5, "%": 5, "<<": 5, ">>": 5, "&": 5, "&^": 5,
}

const comparisonLevel = 3

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) take() token {
	t := p.peek()
	if t.kind != endToken {
		p.tokens, p.end = p.tokens[1:], t.start+len(t.text)
	}
	return t
}

func (p *parser) accept(symbol string) bool {
	if p.peek().text != symbol {
		return false
	}
	p.take()
	return true
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err, p.tokens = err, p.tokens[len(p.tokens)-1:]
	}
}

func (p *parser) expected(what string) {
	if t := p.peek(); t.kind == endToken {
		p.fail(fmt.Errorf("expected %s at the end", what))
	} else {
		p.fail(fmt.Errorf("expected %s, found %q", what, t.text))
	}
}

// finish gives s the source from start to the last token taken.
func (p *parser) finish(start int, s Syntax) *Syntax {
	if p.err == nil {
		s.source = p.source[start:p.end]
	}
	return &s
}

func (p *parser) binary(level int) *Syntax {
	start := p.peek().start
	left := p.unary()
	for precedence[p.peek().text] >= level {
		op := p.take().text
		right := p.binary(precedence[op] + 1)
		if precedence[op] == comparisonLevel && precedence[p.peek().text] == comparisonLevel {
			p.fail(errors.New("comparisons do not chain; write a < b && b < c"))
		}
		left = p.finish(start, Syntax{form: binaryForm, word: op, operand: left, args: []*Syntax{right}})
	}
	return left
}

func (p *parser) unary() *Syntax {
	switch t := p.peek(); t.text {
	case "+", "-", "!", "^":
		p.take()
		return p.finish(t.start, Syntax{form: unaryForm, word: t.text, operand: p.unary()})
	default:
		return p.postfix()
	}
}

func (p *parser) postfix() *Syntax {
	start := p.peek().start
	for s := p.primary(); ; {
		switch {
		case p.accept("("):
			s = p.finish(start, Syntax{form: callForm, operand: s, args: p.list(")", p.expression)})
		case p.accept("["):
			s = p.finish(start, Syntax{form: indexForm, operand: s, args: p.list("]", p.subscript)})
		case p.accept("."):
			if p.peek().kind != nameToken {
				p.expected("shape or tile")
			}
			s = p.finish(start, Syntax{form: fieldForm, operand: s, word: p.take().text})
		default:
			return s
		}
	}
}

func (p *parser) primary() *Syntax {
	switch t := p.peek(); {
	case t.kind == nameToken:
		return p.finish(t.start, Syntax{form: nameForm, word: p.take().text})
	case t.kind == numberToken:
		v, err := parseNumber(p.take().text)
		if err != nil {
			p.fail(err)
		}
		return p.finish(t.start, Syntax{form: literalForm, value: v})
	case p.accept("("):
		s := p.expression()
		if !p.accept(")") {
			p.expected(`")"`)
		}
		return s
	default:
		p.expected("a value")
		return &Syntax{}
	}
}

func (p *parser) expression() *Syntax { return p.binary(1) }

func (p *parser) list(closer string, item func() *Syntax) []*Syntax {
	var items []*Syntax
	for p.err == nil && !p.accept(closer) {
		items = append(items, item())
		if !p.accept(",") && p.peek().text != closer {
			p.expected(fmt.Sprintf(`"," or %q`, closer))
		}
	}
	return items
}

func (p *parser) subscript() *Syntax {
	start := p.peek().start
	var from, to, step *Syntax
	if p.peek().text != ":" {
		from = p.expression()
	}
	if !p.accept(":") {
		return from
	}
	if next := p.peek().text; next != "," && next != "]" && next != ":" {
		to = p.expression()
	}
	if p.accept(":") {
		step = p.expression()
	}
	return p.finish(start, Syntax{form: spanForm, args: []*Syntax{from, to, step}})
}
