package clsource

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

type tokenKind uint8

const (
	symbol tokenKind = iota
	name
	number
	quoted
	// verbatim is a whole line for the device's compiler, such as a pragma.
	verbatim
)

type token struct {
	kind tokenKind
	text string
	// spaced is set if the token must not touch the one before it.
	spaced bool
	at     position
	hidden *macroSet // the macros from whose expansion it came
}

type position struct {
	file string
	line int
}

func (p position) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", p.file, p.line, fmt.Errorf(format, args...))
}

type tokens []token

// is reports whether there is a token i, with one of the texts.
func (ts tokens) is(i int, texts ...string) bool {
	return 0 <= i && i < len(ts) && slices.Contains(texts, ts[i].text)
}

func (ts tokens) has(texts ...string) bool {
	return slices.ContainsFunc(ts, func(t token) bool { return slices.Contains(texts, t.text) })
}

// closing returns the index of the bracket that closes token i, or len(ts).
func (ts tokens) closing(i int) int {
	for depth := 0; i < len(ts); i++ {
		switch ts[i].text {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(ts)
}

// inside returns what the bracket at i encloses.
func (ts tokens) inside(i int) tokens { return ts[min(i+1, len(ts)):ts.closing(i)] }

// next returns the index after token i, or after all that it opens.
func (ts tokens) next(i int) int {
	if ts.is(i, "(", "[", "{") {
		i = ts.closing(i)
	}
	return min(i+1, len(ts))
}

// split cuts at the separators that are in no bracket.
func (ts tokens) split(separator string) (parts []tokens) {
	from := 0
	for i := 0; i < len(ts); i = ts.next(i) {
		if ts[i].text == separator {
			parts, from = append(parts, ts[from:i]), i+1
		}
	}
	return append(parts, ts[from:])
}

func (ts tokens) String() string {
	var text strings.Builder
	for i, t := range ts {
		if i > 0 && t.spaced {
			text.WriteByte(' ')
		}
		text.WriteString(t.text)
	}
	return text.String()
}

// print returns text in which each token has the file and the line that it had.
func (ts tokens) print() string {
	var text strings.Builder
	var at position
	for _, t := range ts {
		switch gap := t.at.line - at.line; {
		case t.at.file != at.file || gap < 0 || gap > 8 || t.kind == verbatim:
			fmt.Fprintf(&text, "\n#line %d \"%s\"\n", t.at.line, strings.NewReplacer(`\`, "/", `"`, "'", "\n", " ").Replace(t.at.file))
		case gap > 0:
			text.WriteString(strings.Repeat("\n", gap))
		case t.spaced:
			text.WriteByte(' ')
		}
		if text.WriteString(t.text); t.kind == verbatim {
			t.at = position{}
		}
		at = t.at
	}
	return text.String() + "\n"
}

// inserted is text that Tandem adds at a token, and will not read again.
func inserted(at token, format string, args ...any) token {
	return token{text: " " + fmt.Sprintf(format, args...) + " ", at: at.at}
}

var tokenPatterns = [...]*regexp.Regexp{
	quoted: regexp.MustCompile(`^(?:[LuU]|u8)?(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')`),
	number: regexp.MustCompile(`^\.?\d(?:[eEpP][+-]|'\w|[\w.])*`),
	name:   regexp.MustCompile(`^[\pL_$][\pL\pN_$]*`),
	symbol: regexp.MustCompile(`^(?:<<=|>>=|\.\.\.|->|\+\+|--|<<|>>|&&|\|\||##|::|[-+*/%&|^<>=!]=|.)`),
}

var splice = regexp.MustCompile(`\\[ \t]*\n`)

// scan returns the lines of a file that have tokens.
func scan(file, text string) (lines []tokens, err error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\x1a", "").Replace(text)
	pieces := splice.Split(text, -1)
	text = strings.Join(pieces, "")
	var line tokens
	at, spaced, unspliced := position{file, 1}, true, len(pieces[0])
	for i := 0; i < len(text); {
		for ; len(pieces) > 1 && i >= unspliced; pieces = pieces[1:] {
			at.line, unspliced = at.line+1, unspliced+len(pieces[1])
		}
		rest, skip := text[i:], 1
		switch {
		case rest[0] == '\n' && line != nil:
			lines, line = append(lines, line), nil
		case strings.IndexByte(" \t\n\f\v\x00", rest[0]) >= 0:
		case strings.HasPrefix(rest, "//"):
			comment, _, _ := strings.Cut(rest, "\n")
			skip = len(comment)
		case strings.HasPrefix(rest, "/*"):
			if skip = strings.Index(rest[2:], "*/") + 4; skip < 4 {
				return nil, at.errorf("this comment has no end")
			}
		default:
			t := firstToken(rest)
			t.at, t.spaced = at, spaced
			line, i, spaced = append(line, t), i+len(t.text), false
			continue
		}
		at.line += strings.Count(rest[:skip], "\n")
		i, spaced = i+skip, true
	}
	if line != nil {
		lines = append(lines, line)
	}
	return lines, nil
}

func firstToken(text string) (t token) {
	for t.kind = quoted; ; t.kind-- {
		if t.text = tokenPatterns[t.kind].FindString(text); t.text != "" || t.kind == symbol {
			return t
		}
	}
}
