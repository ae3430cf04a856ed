package csv

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tandemrt/tandem/internal/suggest"
)

// layout says where in a file the table is.
type layout struct {
	options     Options
	delimiter   rune
	firstLine   int
	left, right int      // the cells of a row outside [left, right) are empty
	names       []string // nil if there is no header
	picked      []int    // the positions of the cells to read
}

// statedDelimiter matches the first line by which Excel is told the delimiter.
var statedDelimiter = regexp.MustCompile(`^"?sep=([,;|\t])"?\n`)

func (l *layout) find(head string) error {
	stated := statedDelimiter.FindStringSubmatch(head)
	if stated != nil {
		l.delimiter, l.options.Skip = rune(stated[1][0]), max(1, l.options.Skip)
	} else {
		l.delimiter = findDelimiter(head, l.options)
	}
	rows, err := parseSample(head, l.delimiter, l.options.Skip)
	data := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !r.hasNumber() || r.isComment() })
	if len(rows) == 0 {
		return cmp.Or(err, errors.New("the file is empty"))
	} else if last := rows[len(rows)-1]; len(data) == 0 {
		return cmp.Or(err, fmt.Errorf("no row up to line %d has a number; that one starts with %.40q", last.line, last.cell(last.left())))
	}
	l.measure(data)
	above, body := l.splitHeading(rows, data[(len(data)-1)/2].startsWithName() && data[len(data)-1].startsWithName())
	if l.options.Decimal == 0 && stated == nil {
		if err := l.checkSingleColumn(above, body); err != nil {
			return err
		}
	}
	if body, err = l.resolveHeader(above, body, strings.Split(head, "\n")); len(body) == 0 {
		return cmp.Or(err, errors.New("the file has no rows below its header"))
	}
	return l.pick(body[0])
}

var commaNames = regexp.MustCompile(`^\pL[^ ,]*(,\pL[^ ,]*)+$`)

// findDelimiter takes the one that leaves most digits in cells that are numbers.
// It looks at the later rows, which are clear of any title.
func findDelimiter(head string, options Options) rune {
	candidates, best, maxDigits := []rune{'\t', ';', '|', ',', spaces}, ',', 0
	if options.Decimal == Comma && !strings.Contains(head, `",`) && !strings.Contains(head, `,"`) {
		candidates, best = []rune{'\t', ';', '|', spaces}, ';'
	}
	for _, delimiter := range candidates {
		if !strings.ContainsRune(head, delimiter) {
			continue
		}
		rows, _ := parseSample(head, delimiter, options.Skip) // the rows before an error will do
		rows = slices.DeleteFunc(rows, func(r row) bool { return r.isComment() || r.right() == 0 })
		// Under "k,v", the row "day 8,4" is a label and a number, though 8,4 has more digits.
		if delimiter == spaces && best == ',' && len(rows) > 0 && commaNames.MatchString(strings.Join(rows[0].cells, " ")) {
			break
		}
		digits := 0
		for _, r := range rows[len(rows)/2:] {
			for _, cell := range r.cells {
				if len(r.cells) > 1 && r.isNumber(cell) {
					digits += len(strings.Map(alphanumeric, cell))
				}
			}
		}
		if digits > maxDigits {
			best, maxDigits = delimiter, digits
		}
	}
	return best
}

// measure takes the table's width from the rows with the most common number of cells, the later in a tie.
func (l *layout) measure(data []row) {
	counts, cells := map[int]int{}, 0
	for _, r := range data {
		if counts[len(r.cells)]++; counts[len(r.cells)] >= counts[cells] {
			cells = len(r.cells)
		}
	}
	l.left = cells
	for _, r := range data {
		if len(r.cells) == cells {
			l.left, l.right = min(l.left, r.left()), max(l.right, r.right())
		}
	}
}

var decimalComma = regexp.MustCompile(`^[-+]?\d+(,\d+)?$`)

// checkSingleColumn refuses what may be one column with decimal commas. Such a file
// has no other delimiter, so this looks for signs against two columns: a single name, a row with no comma, or a leading zero.
func (l *layout) checkSingleColumn(above row, body []row) error {
	if l.delimiter != ',' || len(l.names) > 1 {
		return nil
	}
	odd, example := above.line > 0, -1
	for i, r := range body {
		if !decimalComma.MatchString(strings.Join(r.cells, ",")) {
			return nil
		}
		if odd = odd || len(r.cells) == 1 || len(r.cells[1]) > 1 && r.cells[1][0] == '0'; len(r.cells) == 2 && example < 0 {
			example = i
		}
	}
	if !odd || example < 0 {
		return nil
	}
	return fmt.Errorf("line %d: %s may be one number or two; add decimal: comma for one, or decimal: point for two",
		body[example].line, strings.Join(body[example].cells, ","))
}

// pick chooses the columns. By default, it leaves out only a first column that
// the header gives no name, which is how pandas and R save the labels of rows.
func (l *layout) pick(first row) error {
	from, columns := l.left, l.options.Columns
	if l.names != nil {
		header := row{cells: l.names}
		if header.right() > 0 && header.right() <= len(first.cells) && l.delimiter != spaces {
			l.left, l.right = min(l.left, header.left()), max(l.right, header.right())
		}
		if from = l.left; header.left() == l.left+1 && l.left+1 < l.right {
			from++
		}
	}
	for column := from; columns == nil && column < l.right; column++ {
		l.picked = append(l.picked, column)
	}
	for _, name := range columns {
		column, err := l.column(name)
		if err != nil {
			return err
		}
		l.picked = append(l.picked, column)
	}
	return nil
}

// column prefers a name as it is written to one in another case, and that to a position.
func (l *layout) column(name string) (int, error) {
	all := l.names[min(l.left, len(l.names)):min(l.right, len(l.names))]
	same := func(other string) bool {
		return other == name || !slices.Contains(all, name) && strings.EqualFold(other, name)
	}
	position, err := strconv.Atoi(name)
	switch i := slices.IndexFunc(all, same); {
	case i >= 0 && slices.ContainsFunc(all[i+1:], same):
		return 0, fmt.Errorf("several columns are named %q; give a position instead, such as %d", name, i)
	case i >= 0:
		return l.left + i, nil
	case err == nil && (position < 0 || position >= l.right-l.left):
		return 0, fmt.Errorf("there is no column %d; the positions are 0 to %d", position, l.right-l.left-1)
	case err == nil:
		return l.left + position, nil
	case all == nil:
		return 0, fmt.Errorf("there is no column %q, as the file has no header; give a position, from 0", name)
	default:
		return 0, suggest.Unknown("column", name, slices.Clone(all))
	}
}

func (l *layout) describe(column int) string {
	if column < len(l.names) && l.names[column] != "" {
		return fmt.Sprintf("column %.40q", l.names[column])
	}
	return fmt.Sprintf("cell %d", column+1)
}
