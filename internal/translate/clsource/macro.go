package clsource

import (
	"slices"
	"strconv"
	"strings"
)

type macro struct {
	params           []string
	called, variadic bool // it takes arguments, and the last takes all that are left
	body             tokens
}

// macroSet is an immutable list of names.
type macroSet struct {
	name string
	rest *macroSet
}

func (s *macroSet) has(name string) bool {
	for s != nil && s.name != name {
		s = s.rest
	}
	return s != nil
}

// with adds those of more that keep accepts.
func (s *macroSet) with(more *macroSet, keep func(string) bool) *macroSet {
	for ; more != nil; more = more.rest {
		if keep(more.name) {
			s = &macroSet{more.name, s}
		}
	}
	return s
}

// define takes the tokens after #define.
func (p *preprocessor) define(at position, ts tokens) error {
	if len(ts) == 0 || ts[0].kind != name {
		return at.errorf("#define needs a name")
	}
	m := &macro{body: ts[1:], called: ts.is(1, "(") && !ts[1].spaced}
	if m.called {
		if ts.closing(1) == len(ts) {
			return at.errorf("the parameters of %s have no closing parenthesis", ts[0].text)
		}
		for _, param := range ts.inside(1).split(",") {
			if m.variadic = param.has("..."); param.is(0, "...") {
				m.params = append(m.params, "__VA_ARGS__")
			} else if len(param) > 0 {
				m.params = append(m.params, param[0].text)
			}
		}
		m.body = ts[ts.next(1):]
	}
	p.macros[ts[0].text] = m
	return nil
}

// expand replaces macros, and then those in their replacements, as C does.
func (p *preprocessor) expand(input tokens) (output tokens, err error) {
	stack := slices.Clone(input) // what is to come, last first
	slices.Reverse(stack)
	for len(stack) > 0 {
		t := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		m := p.macros[t.text]
		if m == nil || t.hidden.has(t.text) || m.called && !stack.is(len(stack)-1, "(") {
			output = append(output, t.located())
			continue
		}
		var args []tokens
		hidden := t.hidden
		if m.called {
			var end token
			if args, end, err = m.takeArguments(t, &stack); err != nil {
				return nil, err
			}
			hidden = (*macroSet)(nil).with(hidden, end.hidden.has)
		}
		replacement, err := p.replace(t, m, args)
		if err == nil {
			err = p.spend(t.at, 1+len(replacement))
		}
		if err != nil {
			return nil, err
		}
		if len(stack) > 0 {
			stack[len(stack)-1].spaced = true
		}
		hidden = &macroSet{t.text, hidden}
		for i, r := range slices.Backward(replacement) {
			r.at, r.spaced = t.at, r.spaced || i == 0
			r.hidden = hidden.with(r.hidden, func(name string) bool { return !hidden.has(name) })
			stack = append(stack, r)
		}
	}
	return output, nil
}

func (t token) located() token {
	switch t.text {
	case "__LINE__":
		t.kind, t.text = number, strconv.Itoa(t.at.line)
	case "__FILE__":
		t.kind, t.text = quoted, strconv.Quote(t.at.file)
	}
	return t
}

// takeArguments also returns the closing parenthesis.
func (m *macro) takeArguments(call token, stack *tokens) ([]tokens, token, error) {
	args, depth := []tokens{nil}, 0
	for i, t := range slices.Backward((*stack)[:len(*stack)-1]) {
		switch {
		case t.text == "(":
			depth++
		case t.text == ")" && depth > 0:
			depth--
		case t.text == ")":
			if *stack = (*stack)[:i]; m.variadic && len(args) == len(m.params)-1 {
				args = append(args, nil)
			}
			if len(args) != len(m.params) && (len(m.params) > 0 || len(args) > 1 || args[0] != nil) {
				return nil, t, call.at.errorf("the macro %s takes %d arguments, but is given %d", call.text, len(m.params), len(args))
			}
			return args, t, nil
		case t.text == "," && depth == 0 && (!m.variadic || len(args) < len(m.params)):
			args = append(args, nil)
			continue
		}
		args[len(args)-1] = append(args[len(args)-1], t)
	}
	return nil, call, call.at.errorf("the arguments of the macro %s have no closing parenthesis", call.text)
}

// replace returns a macro's body with its arguments put in.
func (p *preprocessor) replace(call token, m *macro, args []tokens) (out tokens, err error) {
	const none = -1
	left := none // where the left operand of a ## begins
	afterArgument := false
	for i := 0; i < len(m.body); i++ {
		pasting := m.body.is(i, "##") && left != none && i+1 < len(m.body)
		if pasting {
			i++
		}
		piece, param := m.body[i:i+1], slices.Index(m.params, m.body[i].text)
		switch {
		case m.body.is(i, "#") && m.body.is(i+1, m.params...):
			i++
			text := args[slices.Index(m.params, m.body[i].text)].String()
			piece = tokens{{kind: quoted, spaced: true, text: `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`}}
		case param >= 0 && (pasting || m.body.is(i+1, "##")):
			piece = args[param]
		case param >= 0:
			if piece, err = p.expand(args[param]); err != nil {
				return nil, err
			}
		}
		switch last := len(out) - 1; {
		case !pasting:
			left = len(out)
		case left > last:
		case m.variadic && param == len(m.params)-1 && out.is(last, ","): // GNU C's ", ## __VA_ARGS__"
			if len(piece) == 0 {
				out = out[:last]
			}
		case len(piece) > 0:
			joined := firstToken(out[last].text + piece[0].text)
			if joined.text != out[last].text+piece[0].text {
				return nil, call.at.errorf("in the macro %s, joining %s and %s gives no token", call.text, out[last].text, piece[0].text)
			}
			joined.spaced = true
			out[last], piece = joined, piece[1:]
		}
		// Tokens that were apart must not grow together when they are printed.
		if out = append(out, piece...); len(piece) > 0 && (param >= 0 || afterArgument) {
			out[len(out)-len(piece)].spaced = true
		}
		afterArgument = param >= 0 || pasting
	}
	return out, nil
}
