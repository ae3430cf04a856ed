package csv

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// isHeader allows extra names for empty columns at the right, unless the delimiter is blanks.
func (l *layout) isHeader(r row) bool {
	return (r.right() == l.right || r.right() > l.right && l.delimiter != spaces) && r.isText() && !r.isComment()
}

// splitHeading finds the header, and returns the rows of the table, less comments, and the row
// just above them, if there is one. Only what is above the header can be a title, so that no
// row of data passes for one. The rows of a labelled table start with text.
func (l *layout) splitHeading(rows []row, labelled bool) (above row, body []row) {
	end := slices.IndexFunc(rows, func(r row) bool {
		return r.hasNumber() && !r.isComment() && (!r.startsWithName() || labelled && r.right() == l.right)
	})
	if end < 0 {
		end = len(rows) - 1
	}
	// A title may be as wide as the table, but then a gap sets it apart from the header.
	block := end
	for block > 0 && rows[block].blanks == 0 && rows[block-1].right() > 0 {
		block--
	}
	start := slices.IndexFunc(rows[:end], l.isHeader)
	if i := slices.IndexFunc(rows[block:end], l.isHeader); i >= 0 {
		start = block + i
	}
	switch {
	case start < 0:
		for start = 0; start < len(rows)-1 && l.isTitle(rows[start], rows[start+1], labelled); start++ {
			l.takeComment(rows[start])
		}
		l.firstLine = rows[start].line
	case l.options.Header != nil && !*l.options.Header:
		l.firstLine = rows[start].line
	default:
		l.names = rows[start].cells
		if start++; l.delimiter == spaces && strings.HasPrefix(rows[start].cell(0), "---") && !rows[start].hasNumber() { // a rule
			start++
		}
		l.firstLine = rows[start-1].line + 1
	}
	if start > 0 && start < len(rows) && rows[start].blanks == 0 && !rows[start-1].isComment() {
		above = rows[start-1]
	}
	return above, slices.DeleteFunc(rows[start:], row.isComment)
}

// isTitle is for a table that has no header. A title with a number in it has another width.
func (l *layout) isTitle(r, next row, labelled bool) bool {
	if !r.hasNumber() || r.isComment() {
		return r.isText() || r.isComment() || strings.HasPrefix(r.cells[0], "----")
	}
	return r.right() != l.right && r.left() <= l.left && r.startsWithName() && (next.blanks > 0 || r.right() < l.right && !labelled)
}

// takeComment takes the names from a comment, which is how NumPy writes them.
func (l *layout) takeComment(r row) {
	cells := slices.Clone(r.cells)
	if cells[0] = strings.TrimLeft(cells[0], "# "); cells[0] == "" && l.delimiter == spaces {
		cells = cells[1:]
	}
	if header := (row{cells: cells}); r.isComment() && header.right() == l.right && header.isText() {
		l.names = cells
	}
}

// resolveHeader deals with names that look like data, and returns the rows of data.
func (l *layout) resolveHeader(above row, body []row, lines []string) ([]row, error) {
	if len(body) == 0 {
		return nil, nil
	}
	first, told := body[0], l.options.Header != nil
	quotes := func(r row) int { return strings.Count(lines[r.line-1], `"`) / 2 }
	// R and pandas may give the column of row names no cell in the header.
	short := l.left == 0 && above.isText() && above.right() == l.right-1
	const settle = "add header: true if it holds names, or header: false if not"
	switch {
	case told && !*l.options.Header:
	case l.right-l.left == 1 && !told && above.isText() && slices.ContainsFunc(strings.Fields(above.cell(l.left)), above.isNumber):
		return nil, fmt.Errorf("line %d: %.40q may be a heading, or a number with words around it; %s", above.line, above.cell(l.left), settle)
	case l.names != nil && !told && slices.Equal(above.cells, l.names) && l.resemblesData(above, first):
		return nil, fmt.Errorf("line %d may be the names of the columns, or a row whose values cannot be read; %s", above.line, settle)
	case l.names != nil && (l.firstLine != first.line || above.line > 0 || !told):
	case short && quotes(above) == above.right() && quotes(first) == 1 && strings.HasPrefix(lines[first.line-1], `"`),
		short && told && (mayNameRows(body, l.right) || body[len(body)-1].startsWithName() && !l.mayNumberColumns(body)):
		l.names = append([]string{""}, above.cells...)
	case short && mayNameRows(body, l.right):
		return nil, fmt.Errorf("line %d may be a title, or the header of a table whose first column names its rows; add skip: %[1]d for a title, or header: true", above.line)
	case told || first.right() > 1 && first.cells[0] == "" && l.left == 0 && isCount(wholes(first.cells[1:first.right()]), 0): // as pandas numbers columns
		l.names, l.firstLine = first.cells, first.line+1
		return body[1:], nil
	case l.mayNumberColumns(body), len(body) > 1 && quotes(first) == l.right && quotes(body[1]) == 0 && wholes(first.cells) != nil:
		return nil, fmt.Errorf("line %d may be data, or the names of the columns; %s", first.line, settle)
	}
	return body, nil
}

// resemblesData reports whether a header repeats one word, as a mark for missing values would,
// or starts with a label, such as a date, that differs from the next row's only in its digits.
func (l *layout) resemblesData(header, next row) bool {
	cells := header.cells[header.left():header.right()]
	own, other := digit.ReplaceAllString(cells[0], "0"), digit.ReplaceAllString(next.cell(header.left()), "0")
	return len(cells) > 1 && len(slices.Compact(slices.Clone(cells))) == 1 || own == other && digit.MatchString(own)
}

var digit = regexp.MustCompile(`\d`)

// wholes returns the cells as integers, or nil unless all are.
func wholes(cells []string) (numbers []int) {
	for _, cell := range cells {
		n, err := strconv.Atoi(cell)
		if err != nil {
			return nil
		}
		numbers = append(numbers, n)
	}
	return numbers
}

// stepOf returns the step by which numbers rise evenly, or 0.
func stepOf(numbers []int) (step int) {
	for i := 1; i < len(numbers); i++ {
		if step = numbers[1] - numbers[0]; numbers[i]-numbers[i-1] != step {
			return 0
		}
	}
	return max(step, 0)
}

func isCount(numbers []int, from int) bool {
	return numbers != nil && numbers[0] == from && (len(numbers) == 1 || stepOf(numbers) == 1)
}

// mayNameRows reports whether the first column is integers that all differ. Under a single
// word, which is likelier a title, they must count the rows.
func mayNameRows(body []row, width int) bool {
	var column []string
	for _, r := range body {
		column = append(column, r.cells[0])
	}
	labels := slices.Sorted(slices.Values(wholes(column)))
	return distinct(labels) && (width > 2 || isCount(labels, 0) || isCount(labels, 1))
}

// mayNumberColumns reports whether the first row is distinct integers that the rows below do
// not resemble: a series that the next does not continue, years, or integers above fractions.
func (l *layout) mayNumberColumns(body []row) bool {
	if len(body) < 2 || len(body[1].cells) < l.right {
		return false
	}
	from := l.left
	if !body[0].isNumber(body[0].cell(from)) {
		from++ // the corner above the rows' labels
	}
	var cells []string
	for _, r := range body {
		for column := from; column < l.right; column++ {
			cells = append(cells, r.cell(column))
		}
	}
	width := l.right - from
	top, next, below := wholes(cells[:width]), wholes(cells[width:2*width]), cells[width:]
	fractions := !slices.ContainsFunc(below, lacksFraction)
	switch step := stepOf(top); {
	case from > l.left && width > 1 && isCount(top, 0): // pandas, with a name for its index
		return true
	case !distinct(top), step > 0 && stepOf(next) == step && (top[0] == 1 || next[0] > top[0] && next[0] <= top[0]+step*width):
		return false
	case areYears(top):
		return !areYears(next) && (width > 1 || !slices.ContainsFunc(below, func(cell string) bool { return len(cell) == len("2000") && lacksFraction(cell) }))
	case width == 1: // pandas names a single column 0, and programs put the count first
		return fractions && (top[0] == 0 || top[0] == len(below) && top[0] > 2)
	default:
		return step == 1 && (top[0] == 0 || top[0] == 1 && width > 2) || fractions && len(body) > 2 ||
			step > 0 && width > 2 && !slices.ContainsFunc(below[:width], lacksFraction)
	}
}

func areYears(numbers []int) bool {
	return numbers != nil && slices.Min(numbers) >= 1900 && slices.Max(numbers) <= 2100
}

func distinct(numbers []int) bool {
	return numbers != nil && len(slices.Compact(slices.Sorted(slices.Values(numbers)))) == len(numbers)
}

func lacksFraction(cell string) bool { return !isMissing(cell) && !strings.ContainsAny(cell, ".,eEi") }
