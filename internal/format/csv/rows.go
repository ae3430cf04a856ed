package csv

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// spaces stands for the delimiter of a file whose cells are set apart by any blanks.
const spaces = ' '

// row is a line that is not blank. Its cells are trimmed, and may all be empty.
type row struct {
	line      int
	blanks    int // the blank lines just above it
	cells     []string
	delimiter rune
}

// rowsOf yields rows whose cells are valid until the next. It starts after skip lines.
func rowsOf(r io.Reader, delimiter rune, skip int) iter.Seq2[row, error] {
	lines := bufio.NewReader(r)
	for range skip {
		if _, err := lines.ReadString('\n'); err != nil {
			break // the next read meets it again
		}
	}
	reader := csv.NewReader(io.MultiReader(lines, strings.NewReader("\n"))) // a quote that is open at the end takes it in
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.ReuseRecord = delimiter, -1, true, true
	reader.TrimLeadingSpace = delimiter == spaces
	return func(yield func(row, error) bool) {
		for next := skip + 1; ; {
			cells, err := reader.Read()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(row{}, err)
				}
				return
			}
			line, _ := reader.FieldPos(0)
			line += skip
			// A quote that is left open swallows the rows below, up to the next quote.
			if i := slices.IndexFunc(cells, holdsRows); i >= 0 {
				yield(row{}, fmt.Errorf("line %d has a quote that is not closed, before %.20q; close it, or see whether the file was cut short", line, strings.TrimRight(cells[i], "\n")))
				return
			}
			r := row{line, line - next, cells, delimiter}
			quoted, end := cells[0] == "" && delimiter != spaces, line // "" is a missing value in a single column
			for i, cell := range cells {
				end += strings.Count(cell, "\n")
				cells[i] = unquote(strings.TrimSpace(cell))
			}
			if delimiter == spaces {
				r.cells = cells[:r.right()]
			}
			if len(r.cells) > 1 || r.right() > 0 || quoted {
				if next = end + 1; !yield(r, nil) {
					return
				}
			}
		}
	}
}

// unquote takes off the quotes that a space after the delimiter hid from the reader.
func unquote(cell string) string {
	if last := len(cell) - 1; last > 1 && cell[0] == '"' && cell[last] == '"' {
		return cell[1:last]
	}
	return cell
}

func holdsRows(cell string) bool {
	return strings.Contains(cell, "\n") && (strings.HasSuffix(cell, "\n") || strings.Contains(cell, `"`))
}

// cell returns "" for one that the row lacks.
func (r row) cell(i int) string {
	if i < 0 || i >= len(r.cells) {
		return ""
	}
	return r.cells[i]
}

// left returns the position of the first cell that is not empty.
func (r row) left() int {
	return slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" })
}

// right returns the position after the last cell that is not empty.
func (r row) right() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

func (r row) isNumber(cell string) bool { return marksOf(cell, r.delimiter) != 0 }

func (r row) hasNumber() bool { return slices.ContainsFunc(r.cells, r.isNumber) }

func (r row) isComment() bool {
	first := r.cells[0]
	return strings.HasPrefix(first, "#") && (strings.HasPrefix(first, "# ") || first == "#" && r.delimiter == spaces || !r.hasNumber() && !isMissing(first))
}

// These match placeholders for numbers, which are hardly ever names of columns.
var (
	missing = regexp.MustCompile(`(?i)^(|[-+]?nan|na|n/a|n\.[ad]\.|null|none|missing|[?.]|-+|#n/a|#[a-z/0]+[!?])$`)
	truth   = regexp.MustCompile(`(?i)^(true|false)$`)
	garbled = regexp.MustCompile(`^([^\pL\pN]*\pN\S*( \S{1,3})?|\PL*)$`)
)

func isMissing(cell string) bool {
	return (cell == "" || cell[len(cell)-1] < '0' || cell[len(cell)-1] > '9') && missing.MatchString(cell)
}

func (r row) isName(cell string) bool {
	return !r.isNumber(cell) && !isMissing(cell) && !truth.MatchString(cell) && !garbled.MatchString(cell)
}

// isText reports whether the row may be a title or a header, and no data.
func (r row) isText() bool { return !r.hasNumber() && slices.ContainsFunc(r.cells, r.isName) }

func (r row) startsWithName() bool { return r.isName(r.cell(r.left())) }

// The layout is taken from the start of a file: so many lines, or fewer long ones.
const (
	sampleLines    = 1000
	sampleBytes    = 1 << 20
	minSampleLines = 8
)

// sample splits a file into its first lines, with any that are to be skipped, and the rest.
func sample(r io.Reader, skip int) (head string, rest io.Reader, err error) {
	reader := bufio.NewReader(r)
	var text strings.Builder
	for lines := -skip; lines < minSampleLines || lines < sampleLines && text.Len() < sampleBytes; lines++ {
		line, err := reader.ReadString('\n')
		text.WriteString(line)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", nil, err
		}
	}
	return text.String(), reader, nil
}

// parseSample stops at an error, which may only be the cut at the sample's end.
// The reading of the whole file reports any other.
func parseSample(head string, delimiter rune, skip int) (rows []row, err error) {
	for r, err := range rowsOf(strings.NewReader(head), delimiter, skip) {
		if err != nil {
			return rows, err
		}
		r.cells = slices.Clone(r.cells)
		rows = append(rows, r)
	}
	return rows, nil
}
