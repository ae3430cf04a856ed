// Package csv reads a table of numbers from delimited text, as programs and
// spreadsheets save it. It finds the delimiter, the header and the decimal mark
// itself, and refuses a file that could mean two things. The caller decodes the
// text, and ends its lines with \n.
package csv

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/numeric"
)

// Options settle what a file leaves open. The zero value leaves all to Scan.
type Options struct {
	// Columns selects by name or by position from 0. By default all are read.
	Columns []string
	// Rows is empty, [from] or [from, to). They count from 0 below the header, and a negative to from the end.
	Rows []int
	// Skip is the number of lines at the top that are no part of the table.
	Skip int
	// Header, if not nil, says whether the table's first row holds names.
	Header  *bool
	Decimal Mark
	Missing Missing
}

// Missing says what becomes of a cell that has no value. The zero value refuses it.
type Missing uint8

// The choices.
const (
	AsNaN Missing = iota + 1
	SkipRow
)

// Table is what Scan found out about a file.
type Table struct {
	Rows, Cols int
	layout
	mark Mark
	// gaps is a hash of the lines that SkipRow left out above the last row that it kept.
	gaps uint64
}

// Misaligned reports whether t and another table of the same rows of the file have skipped different ones.
func (t *Table) Misaligned(other *Table) bool {
	return t.gaps != other.gaps && t.options.Skip == other.options.Skip && slices.Equal(t.options.Rows, other.options.Rows)
}

// Scan checks a whole file, and keeps none of its numbers.
func Scan(r io.Reader, options Options) (*Table, error) {
	head, rest, err := sample(r, options.Skip)
	if err != nil {
		return nil, err
	}
	t := &Table{layout: layout{options: options}}
	if err := t.find(head); err != nil {
		return nil, err
	}
	marks, cells := evidence{possible: cmp.Or(options.Decimal, Point|Comma), reason: "the option says"}, 0
	if t.gaps, err = t.eachCell(io.MultiReader(strings.NewReader(head), rest), func(cell string, line int) error {
		cells++
		return marks.add(cell, line, t.delimiter)
	}); err != nil {
		return nil, err
	} else if cells == 0 {
		return nil, errors.New("rows and missing leave no row of the table")
	}
	t.Rows, t.Cols = cells/len(t.picked), len(t.picked)
	t.mark, err = marks.verdict(t.delimiter)
	return t, err
}

var errChanged = errors.New("the file changed while it was read")

// Read fills dst, which has Rows × Cols elements, from the file that t describes.
func Read[T numeric.Number](t *Table, r io.Reader, dst []T) error {
	return Stream(t, r, func(next func([]T) error) error { return next(dst) })
}

// Stream is Read for elements that use takes in turn, by calling next until it has had all.
func Stream[T numeric.Number](t *Table, r io.Reader, use func(next func(dst []T) error) error) (failure error) {
	var dst []T
	fill, stop := iter.Pull(func(full func(bool) bool) {
		_, failure = t.eachCell(r, func(cell string, _ int) (err error) {
			text, ok := plain(cell, t.mark, t.delimiter)
			for ok && len(dst) == 0 {
				ok = full(true)
			}
			if !ok {
				return errChanged
			}
			dst[0], err = numeric.Parse[T](text)
			dst = dst[1:]
			return err
		})
	})
	err := use(func(run []T) error {
		dst = run
		if fill(); len(dst) > 0 {
			return cmp.Or(failure, errChanged)
		}
		return failure
	})
	stop()
	return cmp.Or(err, failure)
}

// body yields the rows below the header. In a single column, a blank line is one of them.
func (l *layout) body(text io.Reader) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		for r, err := range rowsOf(text, l.delimiter, l.options.Skip) {
			if err == nil && (r.line < l.firstLine || r.isComment()) {
				continue
			}
			for line := max(l.firstLine, r.line-r.blanks); l.right == 1 && line < r.line; line++ {
				if !yield(row{line: line}, nil) {
					return
				}
			}
			if !yield(r, err) {
				return
			}
		}
	}
}

var totalsLabel = regexp.MustCompile(`(?i)^((grand )?totals?|sum|summe|gesamt(summe|ergebnis)?|somme|total général|suma|totale|totaal|итого|合计|合計):?$`)

// eachCell visits the chosen cells of the chosen rows, and returns Table.gaps.
func (l *layout) eachCell(text io.Reader, visit func(cell string, line int) error) (gaps uint64, err error) {
	span := append(slices.Clip(l.options.Rows), []int{0, math.MaxInt}[len(l.options.Rows):]...)
	var held []row // until it is known that they are not among the last
	var r row
	index, skipped := 0, uint64(0)
	for r, err = range l.body(text) {
		if err != nil {
			return 0, err
		}
		if span[1] < 0 {
			r.cells = slices.Clone(r.cells)
			if held = append(held, r); len(held)+span[1] <= 0 {
				continue
			}
			r, held = held[0], held[1:]
		}
		switch {
		case index < span[0]:
		case r.right() > 0 && (len(r.cells) < l.right || r.right() > l.right || r.left() < l.left):
			return 0, fmt.Errorf("line %d is not as wide as the table, whose width is %d: %.60q%s", r.line, l.right-l.left, strings.Join(r.cells, string(l.delimiter)), leaveOut(r, index))
		case l.options.Missing == SkipRow && slices.ContainsFunc(l.picked, func(column int) bool { return isMissing(r.cell(column)) }):
			skipped = skipped*1099511628211 + uint64(r.line)
		default:
			gaps = skipped
			for _, column := range l.picked {
				cell := r.cell(column)
				if l.options.Missing == AsNaN && isMissing(cell) {
					cell = "nan"
				}
				if err := visit(cell, r.line); err != nil {
					return 0, fmt.Errorf("line %d, %s: %w%s", r.line, l.describe(column), err, l.remedy(err, r, column, index))
				}
			}
		}
		if index++; index == span[1] {
			return gaps, nil
		}
	}
	if len(l.options.Rows) == 2 && span[1] > index {
		return 0, fmt.Errorf("rows ends at %d, but the table has %d", span[1], index)
	} else if len(l.options.Rows) < 2 && totalsLabel.MatchString(r.cell(l.left)) {
		return 0, fmt.Errorf("line %d is labelled %q; add rows: [%d, -1] to leave it out, or rows: [%[3]d, %d] if it is data", r.line, r.cell(l.left), span[0], index)
	}
	return gaps, nil
}

// remedy says what to do about a cell that is not a number.
func (l *layout) remedy(err error, r row, column, index int) string {
	const otherColumns = "; to leave a column out, list the others under part"
	remedy := leaveOut(r, index)
	switch {
	case !errors.Is(err, errNotNumber):
		return ""
	case isMissing(r.cell(column)):
		remedy = "; add missing: nan to read it as NaN, or missing: skip to leave out such rows"
		if index == 0 && len(l.names) == 1 {
			remedy += fmt.Sprintf("; if the line above is a title, add skip: %d", r.line)
		}
	case truth.MatchString(r.cell(column)):
		remedy = "; write 1 for true and 0 for false" + otherColumns
	case index == 0 && r.hasNumber():
		remedy = otherColumns + remedy
	case index == 0 && r.isText():
		remedy += fmt.Sprintf("; if the lines above it are titles, add skip: %d", r.line-1)
	}
	if index == 0 && l.names == nil && r.right() > 0 {
		remedy += "; if this row holds the names of the columns, add header: true"
	}
	return remedy
}

func leaveOut(r row, index int) string {
	if index == 0 {
		return fmt.Sprintf("; to start below line %d, add rows: [1]", r.line)
	}
	return fmt.Sprintf("; to end above line %d, add rows: [0, %d]", r.line, index)
}
