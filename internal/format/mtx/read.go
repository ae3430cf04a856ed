package mtx

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/tandemrt/tandem/internal/numeric"
)

// parser takes a file line by line. It allocates for the entries that it has
// seen, never for those that the size line claims.
type parser struct {
	header
	hasBanner, hasSize bool
	memory             int64

	entries []entry
	seen    int
	next    entry // the position of a dense file's next value
}

// Read parses a whole file. It refuses one whose entries would take more than
// memory bytes, unless that is 0.
func Read(r io.Reader, memory int64) (*Matrix, error) {
	p := parser{memory: memory}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, math.MaxInt) // the caller limits the length of a line
	for number := 1; lines.Scan(); number++ {
		if err := p.parseLine(strings.TrimSpace(lines.Text())); lines.Err() != nil {
			break // the line was cut short
		} else if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	switch {
	case lines.Err() != nil:
		return nil, lines.Err()
	case !p.hasSize:
		return nil, errors.New("the file ends before it gives the matrix's size")
	case p.seen < p.count:
		return nil, fmt.Errorf("the file is cut short: it claims %d entries, and has %d", p.count, p.seen)
	}
	m := &Matrix{Rows: p.rows, Cols: p.cols, Type: "float64", entries: p.entries}
	if p.integer {
		m.Type = "int64"
	}
	if err := m.sumDuplicates(); err != nil || p.mirror == 0 {
		return m, err
	}
	return m, m.mirror(p.mirror)
}

func (p *parser) parseLine(line string) error {
	switch {
	case !p.hasBanner && isBanner(line):
		p.hasBanner = true
		return p.parseBanner(line)
	case line == "" || line[0] == '%':
		return nil
	case !p.hasBanner:
		return fmt.Errorf("a Matrix Market file starts with a line such as %s", exampleBanner)
	}
	fields := slices.AppendSeq(make([]string, 0, 4), strings.FieldsSeq(line))
	switch {
	case !p.hasSize:
		p.hasSize = true
		if err := p.parseSize(fields); err != nil {
			return err
		}
		p.startColumn(0)
		return p.checkMemory()
	case p.dense:
		return p.addValue(fields)
	default:
		return p.addEntry(fields)
	}
}

func (p *parser) checkMemory() error {
	const gb = 1e9
	need := float64(p.count) * float64(unsafe.Sizeof(entry{})) * (1 + math.Abs(p.mirror))
	if p.memory > 0 && need > float64(p.memory) {
		return fmt.Errorf("the file claims %d entries, which need %.4g GB of memory; this machine has %.4g GB", p.count, need/gb, float64(p.memory)/gb)
	}
	return nil
}

// startColumn moves to the first value that a dense file stores of a column.
func (p *parser) startColumn(col int) {
	p.next = entry{col: col}
	if p.mirror > 0 {
		p.next.row = col
	} else if p.mirror < 0 {
		p.next.row = col + 1
	}
}

// addValue takes a line of a dense file, which lists its values column by column.
func (p *parser) addValue(fields []string) (err error) {
	if len(fields) != 1 { // whoever wrote several may have meant a row
		return fmt.Errorf("expected one value, as an array lists them column by column, found %s", quote(fields))
	}
	if p.next.value, err = p.parseValue(fields[0]); err != nil {
		return err
	}
	if err := p.add(p.next); err != nil {
		return err
	}
	if p.next.row++; p.next.row >= p.rows {
		p.startColumn(p.next.col + 1)
	}
	return nil
}

func (p *parser) addEntry(fields []string) (err error) {
	if p.vector {
		fields = slices.Insert(fields, 1, "1")
	}
	e := entry{value: 1}
	switch {
	case p.pattern && len(fields) != 2:
		return fmt.Errorf("expected a position alone, as the file is a pattern, found %s", quote(fields))
	case !p.pattern && len(fields) != 3:
		return fmt.Errorf("expected a position and a value, found %s", quote(fields))
	case !p.pattern:
		if e.value, err = p.parseValue(fields[2]); err != nil {
			return err
		}
	}
	if e.row, err = parseIndex("row", fields[0], p.rows); err != nil {
		return err
	}
	if e.col, err = parseIndex("column", fields[1], p.cols); err != nil {
		return err
	}
	if p.mirror < 0 && e.row == e.col && e.value != 0 {
		return fmt.Errorf("a skew-symmetric matrix has zeros on its diagonal, not %v", e.value)
	}
	return p.add(e)
}

func (p *parser) add(e entry) error {
	if p.seen++; p.seen > p.count {
		return fmt.Errorf("the file claims %d entries, and has more", p.count)
	}
	if !p.dense || e.value != 0 {
		p.entries = append(p.entries, e)
	}
	return nil
}

func parseIndex(what, text string, length int) (int, error) {
	index, err := numeric.Parse[int](text)
	if err != nil {
		return 0, fmt.Errorf("the %s: %w", what, err)
	}
	if index < 1 || index > length {
		return 0, fmt.Errorf("there is no %s %d; they are numbered from 1 to %d", what, index, length)
	}
	return index - 1, nil
}

var errHugeInteger = errors.New("an integer of 2^53 or more would be rounded; save the matrix as .npy")

// fortranExponent turns 1.5D+02 into 1.5E+02.
var fortranExponent = strings.NewReplacer("D", "E", "d", "e")

func (p *parser) parseValue(text string) (float64, error) {
	value, err := numeric.Parse[float64](text)
	if err != nil {
		var again error
		if value, again = numeric.Parse[float64](fortranExponent.Replace(text)); again != nil {
			return 0, err
		}
	}
	switch {
	case p.integer && value != math.Trunc(value):
		return 0, fmt.Errorf("%v is not an integer, as the first line says it is", value)
	case p.integer && math.Abs(value) > numeric.MostExact:
		return 0, errHugeInteger
	}
	return value, nil
}
