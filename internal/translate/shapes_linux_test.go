package translate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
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
	eachPoint(region.Box(l.Range), func(item [3]int) {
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
	l := &devices.Launch{Range: devices.Box{Hi: region.Pad(nil)}}
	if k.Rank == 2 {
		l.Range.Hi[0] = length(1, 6, 7, 9)
	}
	l.Range.Hi[k.Rank-1] = length(3, 21, 37, 64, 71, 83)
	if k.Rank == 2 && random.IntN(2) == 0 { // across the diagonal
		lo := length(10, 30, 60)
		l.Range = l.Range.With(0, lo, lo+l.Range.Hi[0])
	} else if k.Rank == 2 && random.IntN(2) == 0 {
		l.Range.Hi = [3]int{66, length(2, 5, 13), 1}
	} else if k.Indices[0] == "e" {
		l.Range = l.Range.With(0, length(0, 9, 40), length(47, 200, 333))
	} else if k.Rank == 1 && k.Indices[0] == "i" {
		l.Range.Hi[0] = length(3, 9)
	}
	scalars := map[string]int{"n": length(0, 5, 17, 35, 35, 70), "m": length(19, 50, side), "r": length(0, 2, 5), "w": length(7, 20, 40)}
	b := Binding{Over: region.Box(l.Range)}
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

// shapeChecker holds each shape of a kernel's C to the bits of an interpreter.
type shapeChecker struct {
	compilers []devices.Device
	// programs collects the C.
	programs []string
}

func newShapeChecker(t *testing.T) *shapeChecker {
	c := new(shapeChecker)
	for _, command := range []string{"gcc", "clang"} {
		device := cpu.Open(cpu.Config{Compiler: command, CacheDir: testenv.CacheDir(t)})
		t.Cleanup(func() { _ = device.Close() })
		if _, err := device.Compiler(); err != nil {
			testenv.Missing(t, "this test needs %s: %v", command, err)
		}
		c.compilers = append(c.compilers, device)
	}
	return c
}

// check returns the form that the cost model chooses. The number picks the width of vectors and the compiler.
func (c *shapeChecker) check(t *testing.T, number uint64, source string, k *Kernel, binding Binding, launch *devices.Launch) (form string) {
	call, want := k.Bind(binding), fenced(t, launch, false)
	faults, facts := interpret(k.code, want), call.facts
	call.Complete(launch)
	if call.whole.Work += minShapedWork; !facts.Serial { // as if the call were large
		facts.Sizes = call.findSizes(binding, call.kernel.analyzer.Interior(call.whole))
	}
	facts.Sizes.Vectors = []host.Vectors{{Bytes: 64, Registers: 32}, {Bytes: 32, Registers: 16}, {Bytes: 16, Registers: 32}}[number%3]
	var sources []string
	for _, facts.Shape = range []lanes.Shape{lanes.Cheapest, lanes.Scalar, lanes.Inner, lanes.Items, lanes.Blocked} {
		program, verdict := call.kernel.newProgram(facts)
		text := program.Source(devices.C)
		if facts.Shape == lanes.Cheapest {
			form = verdict().Form
			continue
		} else if slices.Contains(sources, text) {
			continue
		}
		sources, c.programs = append(sources, text), append(c.programs, text)
		kernel, err := c.compilers[number/3%2].Build(program)
		if err != nil {
			t.Fatalf("%v\n%s\n%s", err, source, text)
		}
		got := fenced(t, launch, number%2 == 0)
		_, err = kernel.Run(got)
		same := slices.EqualFunc(got.Args, want.Args, func(a, b devices.Arg) bool { return bytes.Equal(a.Host, b.Host) })
		if _, faulted := errors.AsType[*devices.Fault](err); faulted != faults || !faults && !same {
			t.Fatalf("%v (%s) differs over %v, with error %v\n%s\n%s", facts.Shape, verdict().Form, launch.Range, err, source, text)
		}
	}
	return form
}

func TestEveryShapeMeansTheSource(t *testing.T) {
	c := newShapeChecker(t)
	for seed := *firstShaped; seed < *firstShaped+*shapedCount; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 2))
			source := shapesKernel(random)
			k, err := translateSource(source, "shaped")
			if err != nil {
				t.Fatalf("%v\n%s", err, source)
			}
			binding, launch := shapesLaunch(random, k)
			c.check(t, seed, source, k, binding, launch)
		})
	}
	// Code that is never rearranged would pass.
	marks := []string{"transpose_", "first_", "last) break", "term_", "reduction(+", "i16 "}
	if runtime.GOARCH == "amd64" {
		marks = append(marks, "go_differences")
	}
	for _, mark := range marks {
		if !slices.ContainsFunc(c.programs, func(text string) bool { return strings.Contains(text, mark) }) && *shapedCount >= 24 {
			t.Errorf("no program has %q", mark)
		}
	}
}

// TestEachKindOfKernelGetsItsForm also gives the floats zeros of both signs, infinities and a NaN.
func TestEachKindOfKernelGetsItsForm(t *testing.T) {
	const product = "var s float32; for k := range n { s += a.At(i, k) * b.At(%s) }; "
	c := newShapeChecker(t)
	for number, test := range []struct {
		over       sides
		row        int
		body, form string
		mark       string
	}{
		{sides{70, 70}, 70, fmt.Sprintf(product, "k, j") + "out.Set(i, j, s)", "in each of 4 rows", "panel_"},
		{sides{70, 70}, 70, "if j > i { return }; " + fmt.Sprintf(product, "j, k") + "*out.Ref(i, j) += s", "in each of 4 rows", "transpose_"},
		{sides{70}, 70, "for j := range n { " + fmt.Sprintf(product, "k, j") + "out.Set(i, j, s) }", "in each of 4 rows", "panel_"},
		{sides{70 * 70}, 70, "i, j := i/n, i%n; if i >= 0 { " + fmt.Sprintf(product, "k, j") + "out.Set(i, j, s) }", "", "edge_"},
		{sides{70}, 70, fmt.Sprintf(product, "0, k") + "out.Set(0, i, s)", "transposed tiles", ""},
		{sides{70}, 70, "var s float32; for k := range n { s += a.At(k, i) }; out.Set(0, i, s)", "along i", "[2048]"},
		{sides{70}, 70, "m := a.At(i, 0); for _, v := range a.Row(i) { m = max(m, v) }; if m != m { m = 7 }; out.Set(0, i, m)", "along", "key_"},
		{sides{70}, 70, "at := 0; for k := range n { if a.At(i, k) < a.At(i, at) { at = k } }; out.Set(0, i, float32(at))", "transposed tiles", ""},
		{sides{70, 70}, 70, "var s float32; for k := i/2; k < n-j; k++ { s += a.At(i, k) * a.At(i, k+j) }; out.Set(i, j, s)", "along j", ""},
		{sides{70}, 70, "var s float32; for k := n-1; k >= 0; k-- { s += a.At(i, k) }; out.Set(0, i, s)", "transposed tiles", ""},
		{sides{70}, 70, "var s, q float32; for _, v := range a.Row(i) { s += v; q += v * v }; out.Set(0, i, s+q)", "transposed tiles", "* term_"},
		{sides{70, 3}, 3, "*out.Ref(i, j) += a.At(i, j)", "along j", "* 3LL"},
		{sides{70, 13}, 13, "*out.Ref(i, j) += a.At(i, j) * b.At(0, j)", "8 items in step", "LANES(4LL)"},
		{sides{70, 70}, 70, "if j > 0 && j < n-1 && (i+j)%2 == 0 { out.Set(i, j, out.At(i, j-1)+out.At(i, j+1)) }", "along j", "cond_"},
		{sides{70, 70}, 70, "out.Set(i, j, a.At(j, i))", "along j", ""},
	} {
		t.Run(test.body, func(t *testing.T) {
			indices := []string{"i", "i, j"}[len(test.over)-1]
			source := "//tandem:kernel\n//tandem:independent\nfunc k(" + indices + " int, out, a, b array.Grid[float32], n int) { {" + test.body + "} }"
			k, err := translateSource(source, "k")
			if err != nil {
				t.Fatal(err)
			}
			grid, random := sides{70, test.row}, rand.New(rand.NewPCG(uint64(number), 3))
			b, launch := binding(test.over, grid, grid, grid, 70), &devices.Launch{Range: devices.Box(box(test.over))}
			for _, arg := range b.Args {
				own := devices.Arg{Bits: arg.Bits, Shape: arg.Shape, Stride: region.Strides(arg.Shape)}
				for range region.Whole(arg.Shape).Size() {
					value := float32(-random.IntN(99)) / 7
					if special := random.IntN(200); special < 4 && !strings.Contains(test.body, "+") {
						value = float32([]float64{0, math.Copysign(0, -1), math.Inf(-1), math.NaN()}[special])
					}
					own.Host = binary.LittleEndian.AppendUint32(own.Host, math.Float32bits(value))
				}
				launch.Args = append(launch.Args, own)
			}
			c.programs = nil
			if form := c.check(t, uint64(number%2*3), source, k, b, launch); !strings.Contains(form, test.form) || !strings.Contains(strings.Join(c.programs, ""), test.mark) {
				t.Errorf("the form is %q, not %q, or no program has %q", form, test.form, test.mark)
			}
		})
	}
}
