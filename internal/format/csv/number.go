package csv

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Mark is a decimal mark, or a set of them.
type Mark uint8

// The marks.
const (
	Point Mark = 1 << iota
	Comma
)

var markNames = [...]string{Point: "point", Comma: "comma"}

// grouped matches, for each decimal mark, numbers whose thousands are set apart.
var grouped = map[Mark]*regexp.Regexp{
	Point: regexp.MustCompile(`^([-+]?[1-9]\d{0,2}(?:[,_'’\pZ]\d{3})+|[-+]?[1-9]\d?(?:,\d\d)+,\d{3})(\.\d*)?$`),
	Comma: regexp.MustCompile(`^([-+]?[1-9]\d{0,2}(?:[._'’\pZ]\d{3})+)(,\d*)?$`),
}

// plain returns a cell as Go spells it, if it is a number with the given mark.
func plain(cell string, mark Mark, delimiter rune) (string, bool) {
	if rest, ok := strings.CutPrefix(cell, "−"); ok {
		cell = "-" + rest
	}
	if isSimple(cell, mark) {
		return strings.Replace(cell, ",", ".", 1), true
	}
	if i := strings.IndexAny(cell, "Dd"); i > 0 && strings.ContainsAny(cell[1:], ".,+-") { // Fortran's 1.0D+00, but no name such as 2D3
		cell = cell[:i] + "e" + cell[i+1:]
		return strings.Replace(cell, ",", ".", 1), isSimple(cell, mark)
	} else if i := len(cell) - len("-102"); i > 1 && (cell[i] == '-' || cell[i] == '+') && strings.Contains(cell[:min(i, 3)], ".") { // its 0.1234-102
		cell = cell[:i] + "e" + cell[i:]
		return cell, isSimple(cell, mark)
	}
	switch word := strings.ToLower(cell); word {
	case "nan", "-nan", "+nan":
		return "nan", true
	case "inf", "-inf", "+inf", "infinity", "-infinity", "+infinity":
		return word, true
	}
	// Between commas, 1 234 is more likely a row of a file that blanks delimit.
	if len(cell) < len("1,000") || delimiter == ',' && strings.Contains(cell, " ") {
		return "", false
	}
	parts := grouped[mark].FindStringSubmatch(cell)
	if parts == nil {
		return "", false
	}
	whole := strings.Map(alphanumeric, parts[1])
	if cell[0] == '-' {
		whole = "-" + whole
	}
	return whole + strings.Replace(parts[2], ",", ".", 1), true
}

func alphanumeric(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return r
	}
	return -1
}

// isSimple reports whether text is a sign, digits with at most one mark, and an exponent.
func isSimple(text string, mark Mark) bool {
	digits, marked, exponent := false, false, 0
	for i := range len(text) {
		switch c := text[i]; {
		case '0' <= c && c <= '9':
			digits = true
		case (c == '.' && mark == Point || c == ',' && mark == Comma) && !marked:
			marked = true
		case (c == 'e' || c == 'E') && digits && exponent == 0:
			digits, marked, exponent = false, true, i+1
		case c != '-' && c != '+' || i != exponent:
			return false
		}
	}
	return digits
}

// marksOf returns the marks with which a cell is a number.
func marksOf(cell string, delimiter rune) (marks Mark) {
	for _, mark := range []Mark{Point, Comma} {
		if _, ok := plain(cell, mark, delimiter); ok {
			marks |= mark
		}
	}
	return marks
}

var errNotNumber = errors.New("is not a number")

// evidence narrows down a file's decimal mark, cell by cell.
type evidence struct {
	possible Mark
	// reason says why one mark alone is possible.
	reason string
	// ambiguous is the first cell that is a different number with each mark.
	ambiguous     string
	ambiguousLine int
}

func (e *evidence) add(cell string, line int, delimiter rune) error {
	if e.possible != Point|Comma {
		if _, ok := plain(cell, e.possible, delimiter); ok {
			return nil
		}
	}
	switch marks := marksOf(cell, delimiter); {
	case cell == "":
		return fmt.Errorf("an empty cell %w", errNotNumber)
	case marks == 0:
		return fmt.Errorf("%.40q %w", cell, errNotNumber)
	case marks&e.possible == 0:
		return fmt.Errorf("%s needs a decimal %v, but %s that the mark is a %v", cell, markNames[marks], e.reason, markNames[e.possible])
	case marks != e.possible:
		e.possible, e.reason = marks, fmt.Sprintf("%s on line %d shows", cell, line)
	case e.ambiguous == "" && strings.ContainsAny(cell, ".,"):
		e.ambiguous, e.ambiguousLine = cell, line
	}
	return nil
}

// verdict decides by the delimiter if no cell did, where there is a convention: 1,234
// is a fraction between semicolons, and 1.234 is one anywhere else.
func (e *evidence) verdict(delimiter rune) (Mark, error) {
	hasComma := strings.Contains(e.ambiguous, ",")
	switch {
	case e.possible != Point|Comma:
		return e.possible, nil
	case e.ambiguous == "" || !hasComma && delimiter != ';':
		return Point, nil
	case hasComma && delimiter == ';':
		return Comma, nil
	}
	withPoint, _ := plain(e.ambiguous, Point, delimiter)
	withComma, _ := plain(e.ambiguous, Comma, delimiter)
	return 0, fmt.Errorf("line %d: %s is ambiguous; add decimal: point if it means %s, or decimal: comma if it means %s",
		e.ambiguousLine, e.ambiguous, withPoint, withComma)
}
