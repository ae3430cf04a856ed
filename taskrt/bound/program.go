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
	// Each group of tasks is divided among the devices. Those of the critical path come last.
	groups []class
	onPath int
	// rest is the part of the critical path that is in no group.
	rest float64
}

// Bounds returns the bounds of the tasks so far.
func (g *Graph) Bounds() (*Bounds, error) {
	area := &program{devices: g.devices, groups: g.classes}
	mixed := &program{devices: g.devices, groups: append([]class(nil), g.classes...), rest: g.longest.seconds}
	for i, c := range g.longest.classes {
		if c > 0 {
			group := g.classes[c-1]
			group.seconds = min(group.seconds, float64(g.longest.amounts[i]))
			mixed.groups[c-1].seconds -= group.seconds
			mixed.groups, mixed.onPath, mixed.rest = append(mixed.groups, group), mixed.onPath+1, max(0, mixed.rest-group.seconds)
		}
	}
	shortest, err := area.solve()
	if err != nil {
		return nil, err
	}
	both, err := mixed.solve()
	if err != nil {
		return nil, err
	}
	duration := func(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
	return &Bounds{duration(shortest), duration(g.longest.seconds), duration(max(both, shortest, g.longest.seconds)), mixed}, nil
}

// variable is the fraction of a group that goes to a device, where all of it would take seconds.
type variable struct {
	group, device int
	seconds       float64
}

func (p *program) variables() (all []variable) {
	for l, group := range p.groups {
		for d, slowness := range group.slowness {
			if !math.IsInf(slowness, 1) {
				all = append(all, variable{l, d, group.seconds * slowness})
			}
		}
	}
	return all
}

func (p *program) isOnPath(v variable) bool { return v.group >= len(p.groups)-p.onPath }

// solve has a row for each group, each device and the path. The columns are the
// variables, a slack for each row but the groups', and the time.
func (p *program) solve() (float64, error) {
	unit := p.rest // keeps the numbers near 1
	for _, group := range p.groups {
		unit += group.seconds
	}
	if unit == 0 {
		return 0, nil
	}
	variables, groups, limits := p.variables(), len(p.groups), len(p.devices)+1
	timeColumn, pathRow := len(variables)+limits, groups+limits-1
	a, b := mat.NewDense(groups+limits, timeColumn+1, nil), make([]float64, groups+limits)
	b[pathRow] = -p.rest / unit

	// A first solution gives each group to its fastest device.
	var basis []int
	load := make([]float64, limits)
	load[limits-1] = p.rest / unit
	for column, v := range variables {
		a.Set(v.group, column, 1)
		a.Set(groups+v.device, column, v.seconds/unit/float64(p.devices[v.device].Workers))
		if p.isOnPath(v) {
			a.Set(pathRow, column, v.seconds/unit)
		}
		if b[v.group] == 0 && p.groups[v.group].slowness[v.device] == 1 {
			b[v.group], basis = 1, append(basis, column)
			load[v.device] += a.At(groups+v.device, column)
			load[limits-1] += a.At(pathRow, column)
		}
	}
	tightest := 0
	for i := range limits {
		a.Set(groups+i, len(variables)+i, 1)
		a.Set(groups+i, timeColumn, -1)
		if basis = append(basis, len(variables)+i); load[i] > load[tightest] {
			tightest = i
		}
	}
	basis[groups+tightest] = timeColumn
	cost := make([]float64, timeColumn+1)
	cost[timeColumn] = 1
	shortest, _, err := lp.Simplex(cost, a, b, 1e-10, basis)
	if err != nil {
		return 0, fmt.Errorf("solving for the lower bound: %w", err)
	}
	return shortest * unit, nil
}

// WriteLP writes the linear program of Mixed in lp_solve's format, in milliseconds.
// Without its row "path", it is that of Area.
func (b *Bounds) WriteLP(w io.Writer) error {
	p, out := b.mixed, bufio.NewWriter(w)
	printf := func(format string, args ...any) { _, _ = fmt.Fprintf(out, format, args...) } // Flush has the error
	variables := p.variables()
	sum := func(coefficient func(variable) float64) {
		for _, v := range variables {
			if c := coefficient(v); c != 0 {
				printf(" %+.10g x%d_%d", c, v.group, v.device)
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
	printf("/* xL_D is the fraction of the tasks of group L that runs on device D. */\nmin: ms;\n")
	for l, group := range p.groups {
		printf("\n/* tasks like %s */\ngroup%d:", comment(group.kind), l)
		sum(func(v variable) float64 { return only(v.group == l, 1) })
		printf(" = 1;\n")
	}
	for d, device := range p.devices {
		printf("\n/* %s */\ndevice%d:", comment(device.Name), d)
		sum(func(v variable) float64 { return only(v.device == d, 1e3*v.seconds) })
		printf(" -%d ms <= 0;\n", device.Workers)
	}
	printf("\n/* the critical path, which holds the last %d groups */\npath:", p.onPath)
	sum(func(v variable) float64 { return only(p.isOnPath(v), 1e3*v.seconds) })
	printf(" -1 ms <= %.10g;\n", -1e3*p.rest)
	return out.Flush()
}
