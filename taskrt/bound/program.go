package bound

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/convex/lp"
)

// Bounds are times that no schedule of a graph can beat.
type Bounds struct {
	// Area lets every task be divided freely among the workers, and ignores their order.
	Area time.Duration
	// CriticalPath is the longest chain, with each task on its fastest device.
	CriticalPath time.Duration
	// Mixed is Area where that chain must also end in time, on the devices that its
	// tasks are given to. It is the highest of the three.
	Mixed time.Duration

	mixed *program
}

// program is a linear program: the least time for which each row holds.
type program struct {
	devices []Device
	// Each lot is divided among the devices. Those of the critical path come last.
	lots   []class
	onPath int
	// rest is the part of the critical path that is in no lot.
	rest float64
}

// Bounds returns the bounds of the tasks so far.
func (g *Graph) Bounds() (*Bounds, error) {
	area := &program{devices: g.devices, lots: g.classes}
	mixed := &program{devices: g.devices, lots: append([]class(nil), g.classes...), rest: g.longest.seconds}
	for i, c := range g.longest.classes {
		if c > 0 {
			lot := g.classes[c-1]
			lot.seconds = min(lot.seconds, float64(g.longest.amounts[i]))
			mixed.lots[c-1].seconds -= lot.seconds
			mixed.lots, mixed.onPath, mixed.rest = append(mixed.lots, lot), mixed.onPath+1, max(0, mixed.rest-lot.seconds)
		}
	}
	least, err := area.solve()
	if err != nil {
		return nil, err
	}
	both, err := mixed.solve()
	if err != nil {
		return nil, err
	}
	duration := func(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
	return &Bounds{duration(least), duration(g.longest.seconds), duration(max(both, least, g.longest.seconds)), mixed}, nil
}

// variable is the fraction of a lot that goes to a device, where all of it would take seconds.
type variable struct {
	lot, device int
	seconds     float64
}

func (p *program) variables() (all []variable) {
	for l, lot := range p.lots {
		for d, slowness := range lot.slowness {
			if !math.IsInf(slowness, 1) {
				all = append(all, variable{l, d, lot.seconds * slowness})
			}
		}
	}
	return all
}

func (p *program) isOnPath(v variable) bool { return v.lot >= len(p.lots)-p.onPath }

// solve has a row for each lot, each device and the path. The columns are the
// variables, a slack for each row but the lots', and the time.
func (p *program) solve() (float64, error) {
	unit := p.rest // keeps the numbers near 1
	for _, lot := range p.lots {
		unit += lot.seconds
	}
	if unit == 0 {
		return 0, nil
	}
	variables, lots, limits := p.variables(), len(p.lots), len(p.devices)+1
	timeColumn, pathRow := len(variables)+limits, lots+limits-1
	a, b := mat.NewDense(lots+limits, timeColumn+1, nil), make([]float64, lots+limits)
	b[pathRow] = -p.rest / unit

	// A first solution gives each lot to its fastest device.
	var basis []int
	load := make([]float64, limits)
	load[limits-1] = p.rest / unit
	for column, v := range variables {
		a.Set(v.lot, column, 1)
		a.Set(lots+v.device, column, v.seconds/unit/float64(p.devices[v.device].Workers))
		if p.isOnPath(v) {
			a.Set(pathRow, column, v.seconds/unit)
		}
		if b[v.lot] == 0 && p.lots[v.lot].slowness[v.device] == 1 {
			b[v.lot], basis = 1, append(basis, column)
			load[v.device] += a.At(lots+v.device, column)
			load[limits-1] += a.At(pathRow, column)
		}
	}
	tightest := 0
	for i := range limits {
		a.Set(lots+i, len(variables)+i, 1)
		a.Set(lots+i, timeColumn, -1)
		if basis = append(basis, len(variables)+i); load[i] > load[tightest] {
			tightest = i
		}
	}
	basis[lots+tightest] = timeColumn
	cost := make([]float64, timeColumn+1)
	cost[timeColumn] = 1
	least, _, err := lp.Simplex(cost, a, b, 1e-10, basis)
	if err != nil {
		return 0, fmt.Errorf("solving for the lower bound: %w", err)
	}
	return least * unit, nil
}

// WriteLP writes the linear program of Mixed in lp_solve's format, in milliseconds.
// Without its row "path", it is that of Area.
func (b *Bounds) WriteLP(w io.Writer) error {
	p, out := b.mixed, bufio.NewWriter(w)
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(out, format, args...) } // Flush has the error
	variables := p.variables()
	sum := func(coefficient func(variable) float64) {
		for _, v := range variables {
			if c := coefficient(v); c != 0 {
				say(" %+.10g x%d_%d", c, v.lot, v.device)
			}
		}
	}
	only := func(set bool, value float64) float64 {
		if set {
			return value
		}
		return 0
	}
	comment := func(name string) string { return strings.ReplaceAll(fmt.Sprintf("%+q", name), "*/", "* /") }
	say("/* xL_D is the fraction of the tasks of lot L that runs on device D. */\nmin: ms;\n")
	for l, lot := range p.lots {
		say("\n/* tasks like %s */\nlot%d:", comment(lot.kind), l)
		sum(func(v variable) float64 { return only(v.lot == l, 1) })
		say(" = 1;\n")
	}
	for d, device := range p.devices {
		say("\n/* %s */\ndevice%d:", comment(device.Name), d)
		sum(func(v variable) float64 { return only(v.device == d, 1e3*v.seconds) })
		say(" -%d ms <= 0;\n", device.Workers)
	}
	say("\n/* the critical path, which holds the last %d lots */\npath:", p.onPath)
	sum(func(v variable) float64 { return only(p.isOnPath(v), 1e3*v.seconds) })
	say(" -1 ms <= %.10g;\n", -1e3*p.rest)
	return out.Flush()
}
