package appfile

import (
	"cmp"
	"context"
	"io"
	"math"
	"strings"

	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/format/csv"
	"github.com/tandemrt/tandem/internal/format/yamlfile"
)

// tableKeys are the keys that only a table takes.
var tableKeys = []string{"header", "decimal", "missing", "rows", "skip"}

var missingRules = map[string]csv.Missing{"nan": csv.AsNaN, ".nan": csv.AsNaN, "skip": csv.SkipRow}

var decimalMarks = map[string]csv.Mark{"point": csv.Point, ".": csv.Point, "comma": csv.Comma, ",": csv.Comma}

func tableOptions(scope *expr.Scope, fields map[string]*node) (options csv.Options, err error) {
	for _, n := range fields["part"].List() {
		name, err := n.Scalar("a column's name or position")
		if err != nil {
			return options, err
		}
		options.Columns = append(options.Columns, name)
	}
	if n := fields["header"]; !n.Empty() {
		options.Header = new(bool)
		if *options.Header, err = n.Bool("header"); err != nil {
			return options, err
		}
	}
	if n := fields["decimal"]; n != nil {
		if options.Decimal = decimalMarks[strings.ToLower(n.Text)]; options.Decimal == 0 {
			return options, n.Errorf("decimal is point or comma, not %q", n.Text)
		}
	}
	if n := fields["missing"]; n != nil {
		if options.Missing = missingRules[strings.ToLower(n.Text)]; options.Missing == 0 {
			return options, n.Errorf("missing is nan or skip, not %q", n.Text)
		}
	}
	if n := fields["skip"]; !n.Empty() {
		lines, err := constantInts(scope, n, "the number of lines to skip", 0)
		if err != nil {
			return options, err
		} else if len(lines) != 1 {
			return options, n.Errorf("skip is the number of lines above the table")
		}
		options.Skip = lines[0]
	}
	if n := fields["rows"]; !n.Empty() {
		rows, err := constantInts(scope, n, "a row", math.MinInt)
		if err != nil {
			return options, err
		} else if n.Kind == yamlfile.Scalar || len(rows) == 0 || len(rows) > 2 || rows[0] < 0 || len(rows) == 2 && 0 <= rows[1] && rows[1] <= rows[0] {
			return options, n.Errorf("rows is [from] or [from, to], which count from 0 and stop before to; [0, -1] leaves out the last")
		}
		options.Rows = rows
	}
	return options, nil
}

func (f dataFiles) describeTable(ctx context.Context, s *stored, name string, fields map[string]*node) error {
	options, err := tableOptions(f.app.scope, fields)
	if err != nil {
		return err
	}
	if err := withText(ctx, s.path, func(r io.Reader) (err error) {
		s.table, err = csv.Scan(r, options)
		return err
	}); err != nil {
		return fields["file"].Wrap(err)
	}
	// Columns that lost different rows would no longer belong together.
	for _, other := range f.tables[s.path] {
		if s.table.Misaligned(other) {
			return cmp.Or(fields["missing"], fields["file"]).Errorf("array %s would skip other rows of %s than an earlier array; read their columns as one array, or write missing: nan", name, s.path)
		}
	}
	f.tables[s.path] = append(f.tables[s.path], s.table)
	s.elem, s.shape = "float64", []int{s.table.Rows, s.table.Cols}
	if s.table.Rows == 1 || s.table.Cols == 1 {
		s.shape = []int{s.table.Rows * s.table.Cols}
	}
	return nil
}
