package program

import (
	"slices"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/csr"
)

// This file is about calls whose items each work on a row of a sparse matrix.

// WithRows returns the call as one whose first index runs over the rows of a matrix.
func (c *Call) WithRows(rows *data.Rows) (*Call, error) {
	k, args, found := c.Kernel, slices.Clone(c.args), false
	if c.Rows != nil {
		return nil, invalid.Errorf("%s already goes by the rows of a matrix", k.Name)
	}
	for i, a := range args {
		switch {
		case a.View == nil:
		case a.View.Datum == rows.RowPtr.Datum && k.Params[i].Written:
			return nil, invalid.Errorf("%s may write %s, but the rowptr of a sparse matrix is fixed", k.Name, k.Params[i].Name)
		case a.View.Same(rows.RowPtr):
			args[i].View = rows.Fixed
		default:
			found = found || isEntries(rows, a.View)
		}
	}
	if !found {
		return nil, invalid.Errorf("%s is to go by the rows of a matrix, but is given neither its col nor its val", k.Name)
	}
	return c.remade(k, args, rows)
}

// withCurrent returns the call with a later structure of its matrix.
func (c *Call) withCurrent(rows *data.Rows) *Call {
	if rows == c.Rows {
		return c
	}
	args := slices.Clone(c.args)
	for i := range args {
		if args[i].View == c.Rows.Fixed {
			args[i].View = rows.Fixed
		}
	}
	with, _ := c.remade(c.Kernel, args, rows) // the same types and shapes were accepted before
	return with
}

func isEntries(rows *data.Rows, v *data.View) bool {
	return v != nil && (v.Same(rows.Col) || v.Same(rows.Val))
}

// height returns how many items in a row share their entries, or 0 if the range is not
// that of the matrix's rows, nor that of its rows of blocks.
func (c *Call) height() int {
	group := max(1, c.Group[0])
	for _, height := range []int{c.Rows.Height, 1} {
		n := c.Rows.Count
		if height == 1 {
			n = c.Rows.Fixed.Len() - 1
		}
		if c.Rank > 0 && (c.Over.Hi[0] == n || c.Over.Hi[0] == (n+group-1)/group*group) {
			return height
		}
	}
	return 0
}

func (c *Call) checkRows() error {
	if c.Rows == nil || c.height() > 0 {
		return nil
	}
	return invalid.Errorf("%s goes by the %d rows of a matrix, so its first index must run over those, or whole groups that cover them, but it runs over %d",
		c.Kernel.Name, c.Rows.Count, c.Over.Hi[0])
}

// RowWeight returns what the items with a first index in [from, to) cost, in elements of
// the matrix. A row counts for two more: it has its ends to read and a result to write.
func (c *Call) RowWeight(from, to int) float64 {
	height := c.height()
	first, end := c.Rows.Entries(from, to, height)
	perEntry := float64(c.Rows.Val.Len()) / float64(max(1, c.Rows.Col.Len()))
	// Items that share entries each take their own part of them.
	share := float64(to-from) / float64(max(1, ((to+height-1)/height-from/height)*height))
	return float64(end-first)*perEntry*share + 2*float64(to-from)
}

func (c *Call) analyze(serial bool) Analysis {
	if c.Rows == nil || c.RangeErr != nil {
		return c.hintAtDirectives(c.Kernel.Code.Bind(c, serial))
	}
	own, trusting := c.ownRows(), c.clone()
	trusting.Trusted = make([]bool, len(c.args))
	for i, a := range c.args {
		// No other item has the row, unless it reaches it through another argument.
		trusting.Trusted[i] = own[i] && c.Rank == 1 && c.height() == 1
		for j, other := range c.args {
			if trusting.Trusted[i] && other.View != nil && other.View.Datum == a.View.Datum && other.View.Box.Overlaps(a.View.Box) {
				trusting.Trusted[i] = own[j] && other.View.Same(a.View)
			}
		}
	}
	a := c.hintAtDirectives(c.Kernel.Code.Bind(trusting, serial))
	a.Parts = rowParts{a.Parts, c, own}
	return a
}

// ownRows marks the arguments that hold entries, of which each item touches only those of
// its row. That is proven of a Go kernel, and taken on trust from any other.
func (c *Call) ownRows() []bool {
	own, args := make([]bool, len(c.args)), make([]csr.Arg, len(c.args))
	for i, a := range c.args {
		own[i], args[i] = isEntries(c.Rows, a.View), csr.Arg{Bits: c.Args[i].Bits, RowPtr: a.View == c.Rows.Fixed}
		if own[i] {
			args[i].PerEntry = max(1, c.Args[i].View.Shape[0]/max(1, a.View.Shape[0])) // a slice takes blocks flattened
		}
	}
	if code := goCodeOf(c.Kernel.Code); code != nil {
		return code.OwnRows(csr.Call{Args: args, Items: c.Over.Hi[0], Height: c.height(), Entries: c.Rows.Col.Len(), MinEntries: c.Rows.MinEntries})
	}
	return own
}

type rowParts struct {
	Parts
	call *Call
	own  []bool // see ownRows
}

// assumedTrips is the length that inference gives a loop which depends on data.
const assumedTrips = 16

func (p rowParts) Work(part region.Box) float64 {
	from, to := part.Lo[0], part.Hi[0]
	return p.Parts.Work(part) * p.call.RowWeight(from, to) / float64(max(1, to-from)) / assumedTrips
}

// entries returns those of some items, in the coordinates of col or val as it was given.
func (p rowParts) entries(param int, part region.Box) region.Box {
	c := p.call
	first, end := c.Rows.Entries(part.Lo[0], part.Hi[0], c.height())
	return region.Whole(c.args[param].View.Shape).With(0, first, end)
}

func (p rowParts) Use(param int, part region.Box) data.Use {
	u, given := p.Parts.Use(param, part), p.call.args[param].View
	if !p.own[param] || u.Mode == data.Reduce {
		return u
	}
	own, _ := given.Locate(p.entries(param, part))
	narrow := new(data.Part)
	for _, r := range u.Regions(nil) {
		for _, box := range own {
			if box = box.Intersect(r.Box); !box.Empty() {
				narrow.Regions = append(narrow.Regions, data.Region{Box: box, Mode: r.Mode})
			}
		}
	}
	return data.Use{View: u.View, Part: narrow}
}

// Complete keeps a driver that must copy a foreign kernel's arrays within the entries.
func (p rowParts) Complete(l *devices.Launch) {
	p.Parts.Complete(l)
	for i, a := range p.call.args {
		if l.Foreign == nil || !p.own[i] {
			continue
		}
		declared := l.Foreign.Args[i].Regions
		l.Foreign.Args[i].Regions = func() (needed, written []devices.Box) {
			needed, written = declared()
			others := region.SetOf(region.Whole(a.View.Shape)).Minus(region.SetOf(p.entries(i, region.Box(l.Range))))
			return boxesOf(region.SetFrom(needed).Minus(others)), boxesOf(region.SetFrom(written).Minus(others))
		}
	}
}
