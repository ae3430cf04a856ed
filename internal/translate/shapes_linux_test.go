package translate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cpu"
	"github.com/tandemrt/tandem/internal/host"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/lanes"
)

var (
	firstShaped = flag.Uint64("shaped-seed", 0, "the seed of the first random kernel to run in every shape")
	shapedCount = flag.Uint64("shaped", 24, "how many random kernels to run in every shape")
)

// interpreter runs a kernel as the front end left it, on numbers of any type.
type interpreter struct {
	launch *devices.Launch
	vars   map[*ir.Var]ir.Expr
	locals map[*ir.Param][]byte
	faults bool
}

func (m *interpreter) eval(e ir.Expr) *ir.Const {
	return ir.Map(e, func(e ir.Expr) ir.Expr {
		switch e := e.(type) {
		case *ir.Var:
			return m.vars[e]
		case *ir.Len:
			return ir.IntConst(m.launch.Args[e.Array.Position].Shape[e.Dim])
		}
		return ir.Fold(e)
	}).(*ir.Const)
}

func (m *interpreter) bytesOf(e ir.Element) []byte {
	at, size := int(m.eval(e.Index[0]).Bits), e.Array.Elem.Size
	if e.Array.Local() {
		if m.locals[e.Array] == nil {
			m.locals[e.Array] = make([]byte, e.Array.Len*size)
		}
		return m.locals[e.Array][at*size:][:size]
	}
	arg := m.launch.Args[e.Array.Position]
	if len(e.Index) == 2 {
		at = at*arg.Stride[0] + int(m.eval(e.Index[1]).Bits)
	}
	return arg.Host[at*size:][:size]
}

func (m *interpreter) load(e ir.Element) *ir.Const {
	if e.Array.Table != nil {
		return e.Array.Table[m.eval(e.Index[0]).Bits]
	}
	var word [8]byte
	copy(word[:], m.bytesOf(e))
	return ir.Wrap(e.Array.T, binary.LittleEndian.Uint64(word[:]))
}

func (m *interpreter) store(e ir.Element, value ir.Expr) {
	copy(m.bytesOf(e), binary.LittleEndian.AppendUint64(nil, m.eval(value).Bits))
}

// list returns the label by which it is left, or 0.
func (m *interpreter) list(list []ir.Stmt) (exit ir.Label) {
	for i := 0; i < len(list) && exit == 0; i++ {
		switch s := list[i].(type) {
		case *ir.Assign:
			m.vars[s.Var] = m.eval(s.Value)
		case *ir.Load:
			m.vars[s.Var] = m.load(s.Element)
		case *ir.Store:
			m.store(s.Element, s.Value)
		case *ir.Update:
			m.store(s.Element, s.Op.Combine(m.load(s.Element), s.Values[0]))
		case *ir.Check:
			if m.eval(s.Fails()).Bits != 0 {
				m.faults, exit = true, ir.Stop
			}
		case *ir.If:
			exit = m.list(ir.Lists(s)[1-m.eval(s.Cond).Bits])
		case *ir.Count:
			for m.vars[s.Var] = m.eval(s.From); exit == 0 && m.eval(s.Test()).Bits != 0; m.vars[s.Var] = m.eval(s.Next()) {
				exit = m.list(s.Body)
			}
		case *ir.Loop:
			for exit == 0 {
				exit = m.list(s.Body)
			}
		case *ir.Block:
			if exit = m.list(s.Body); exit == s.Label {
				exit = 0
			}
		case *ir.Exit:
			exit = s.Label
		}
	}
	return exit
}

// interpret reports whether some work-item faults.
func interpret(k *ir.Kernel, l *devices.Launch) bool {
	m := &interpreter{launch: l, vars: map[*ir.Var]ir.Expr{}, locals: map[*ir.Param][]byte{}}
	for i, p := range k.Params {
		m.vars[p.Var] = &ir.Const{T: p.T, Bits: l.Args[i].Bits}
	}
	eachPoint(l.Range, func(item [3]int) {
		for d, index := range k.Indices {
			m.vars[index] = ir.IntConst(item[d])
		}
		m.list(k.Body)
	})
	return m.faults
}

// fenced returns a copy of a launch whose arrays start or end at a page that cannot be touched.
func fenced(t *testing.T, l *devices.Launch, atEnd bool) *devices.Launch {
	own, page := *l, os.Getpagesize()
	own.Args = slices.Clone(l.Args)
	for i, arg := range own.Args {
		if arg.Host == nil {
			continue
		}
		size := (len(arg.Host) + page - 1) / page * page
		memory, err := unix.Mmap(-1, 0, size+2*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
		if err = errors.Join(err, unix.Mprotect(memory[page:page+size], unix.PROT_READ|unix.PROT_WRITE)); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = unix.Munmap(memory) })
		own.Args[i].Host = memory[page+map[bool]int{true: size - len(arg.Host)}[atEnd]:][:len(arg.Host)]
		copy(own.Args[i].Host, arg.Host)
	}
	return &own
}

func shapesLaunch(random *rand.Rand, k *Kernel) (Binding, *devices.Launch) {
	length := func(choices ...int) int { return choices[random.IntN(len(choices))] }
	l := &devices.Launch{Range: region.Whole(region.Pad(nil))}
	if k.Rank == 2 {
		l.Range.Hi[0] = length(1, 6, 7, 9)
		l.Range = l.Range.With(0, 0, l.Range.Hi[0])
	}
	l.Range.Hi[k.Rank-1] = length(3, 21, 37, 64, 71, 83)
	if k.Rank == 2 && random.IntN(2) == 0 { // across the diagonal
		lo := length(10, 30, 60)
		l.Range = l.Range.With(0, lo, lo+l.Range.Hi[0])
	}
	scalars := map[string]int{"n": length(0, 5, 17, 35, 35, 70), "m": length(19, 50, side), "r": length(0, 2, 5), "w": length(7, 20)}
	b := Binding{Over: l.Range}
	for i, p := range k.Params {
		arg := devices.Arg{Bits: uint64(scalars[p.Name]), Shape: [][3]int{{1, 1, 1}, {side * side, 1, 1}, {side, side, 1}}[p.Rank]}
		arg.Stride = region.Strides(arg.Shape)
		for at, end := 0, 0; at < side*side && p.Rank > 0; at++ {
			value := ir.As(p.Elem.T, ir.IntConst(random.IntN(256)))
			switch {
			case p.Elem.T.IsFloat():
				value = ir.FloatConst(p.Elem.T, float64(random.IntN(2001)-1000)/333)
			case p.Name == "near":
				value = ir.IntConst(random.IntN(side) - random.IntN(200)/199*side) // now and then out of range
			case p.Name == "start":
				end = (end + length(0, 3, 20, 40)) % side
				value = ir.IntConst(end)
			}
			arg.Host = binary.LittleEndian.AppendUint64(arg.Host, value.(*ir.Const).Bits)[:(at+1)*p.Elem.Size]
		}
		l.Args, b.Args = append(l.Args, arg), append(b.Args, Arg{Bits: arg.Bits, Shape: arg.Shape, Same: i})
	}
	return b, l
}

// TestEveryShapeMeansTheSource holds each shape of a kernel's C, for vectors of each
// width, to the bits of an interpreter.
func TestEveryShapeMeansTheSource(t *testing.T) {
	var compilers []devices.Device
	for _, command := range []string{"gcc", "clang"} {
		device := cpu.Open(cpu.Config{Compiler: command, CacheDir: testenv.CacheDir(t)})
		t.Cleanup(func() { _ = device.Close() })
		if _, err := device.Compiler(); err != nil {
			testenv.Missing(t, "this test needs %s: %v", command, err)
		}
		compilers = append(compilers, device)
	}
	seen := map[string]int{}
	for seed := *firstShaped; seed < *firstShaped+*shapedCount; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 2))
			source, _ := shapesKernel(random)
			k, err := translateSource(source, "shaped")
			if err != nil {
				t.Fatalf("%v\n%s", err, source)
			}
			binding, launch := shapesLaunch(random, k)
			call, want := k.Bind(binding), fenced(t, launch, false)
			faults, facts := interpret(k.code, want), call.facts
			call.Complete(launch)
			facts.Sizes.Vectors = []host.Vectors{{Bytes: 64, Registers: 32}, {Bytes: 32, Registers: 16}, {Bytes: 16, Registers: 32}}[seed%3]
			var sources []string
			for _, facts.Shape = range []lanes.Shape{lanes.Scalar, lanes.Inner, lanes.Items, lanes.Blocked} {
				program, verdict := k.newProgram(facts)
				text := program.Source(devices.C)
				if slices.Contains(sources, text) {
					continue
				}
				sources = append(sources, text)
				for _, mark := range []string{"transpose_", "panel_", "first_", "last) break", "term_", "reduction(+", "i16 "} {
					seen[mark] += min(1, strings.Count(text, mark))
				}
				kernel, err := compilers[seed/3%2].Build(program)
				if err != nil {
					t.Fatalf("%v\n%s\n%s", err, source, text)
				}
				got := fenced(t, launch, seed%2 == 0)
				_, err = kernel.Run(got)
				if _, faulted := errors.AsType[*devices.Fault](err); faulted != faults || !faults && !slices.EqualFunc(got.Args, want.Args, func(a, b devices.Arg) bool { return bytes.Equal(a.Host, b.Host) }) {
					t.Fatalf("%v (%s) differs over %v, with error %v\n%s\n%s", facts.Shape, verdict().Form, launch.Range, err, source, text)
				}
			}
		})
	}
	// Code that is never rearranged would pass.
	for mark, count := range seen {
		if t.Logf("%q is in %d programs", mark, count); count == 0 && *shapedCount > 1 {
			t.Errorf("no program has %q", mark)
		}
	}
}
