package gen

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/translate/front"
	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

const rowsDefinition = `// tandemRow runs the work-items of one row whose last index is in [from, to).
type tandemRow func(l *devices.Launch, outer [2]int, from, to int) error

// tandemRows runs a launch in row-major order. No work-item of the interior can
// fault, so those go without checks, if the elements of a row are adjacent.
func tandemRows(l *devices.Launch, last int, adjacent bool, checked, interior tandemRow) error {
	rows, inner := l.Range.With(last, 0, 1), l.Range.Intersect(l.Interior)
	for i := rows.Lo[0]; i < rows.Hi[0]; i++ {
		for j := rows.Lo[1]; j < rows.Hi[1]; j++ {
			outer, from, to := [2]int{i, j}, l.Range.Lo[last], l.Range.Hi[last]
			inside := adjacent && !inner.Empty()
			for d := range last {
				inside = inside && inner.Lo[d] <= outer[d] && outer[d] < inner.Hi[d]
			}
			if inside {
				if err := checked(l, outer, from, inner.Lo[last]); err != nil {
					return err
				}
				if err := interior(l, outer, inner.Lo[last], inner.Hi[last]); err != nil {
					return err
				}
				from = inner.Hi[last]
			}
			if err := checked(l, outer, from, to); err != nil {
				return err
			}
		}
	}
	return nil
}`

const groupsDefinition = `// tandemGroups returns a launch of the groups whose first items another launch has.
func tandemGroups(l *devices.Launch, size [3]int) *devices.Launch {
	groups := *l
	for d, side := range size {
		groups.Range = groups.Range.With(d, (l.Range.Lo[d]+side-1)/side, (l.Range.Hi[d]+side-1)/side)
	}
	return &groups
}`

// sumsDefinition is the Go form of cfamily.Guarded.
const sumsDefinition = `// tandemSums holds back, in float64, all but the first few terms for each element of a float32 sum.
type tandemSums struct {
	launch *devices.Launch
	each   int              // about how many terms a work-item has
	left   []int8           // the terms that may still go in place, by address
	recent *[1024]tandemSum // by address
	others map[*float32]float64
}

type tandemSum struct {
	at  *float32
	sum float64
}

// inPlace reports whether the caller is to add a term to *at. If not, it must call hold.
func (s *tandemSums) inPlace(at *float32) bool {
	if i := int(uintptr(unsafe.Pointer(at))/4) & (len(s.left) - 1); uint(i) < uint(len(s.left)) && s.left[i] > 0 {
		s.left[i]--
		return true
	}
	return false
}

func (s *tandemSums) hold(at *float32, term float32) {
	if s.left == nil {
		r, terms, size := s.launch.Range, s.launch.PlainTerms(), 1024
		for size < 1<<22 && size < 4*s.each*(r.Hi[0]-r.Lo[0])*(r.Hi[1]-r.Lo[1])*(r.Hi[2]-r.Lo[2])/terms {
			size *= 2
		}
		s.left, s.recent, s.others = make([]int8, size), new([1024]tandemSum), map[*float32]float64{}
		for i := range s.left {
			s.left[i] = int8(terms)
		}
	}
	slot := &s.recent[uintptr(unsafe.Pointer(at))/4%1024]
	if slot.at != at {
		s.others[slot.at] += slot.sum
		*slot = tandemSum{at: at}
	}
	slot.sum += float64(term)
}

// release adds what was held back.
func (s *tandemSums) release() {
	if s.recent == nil {
		return
	}
	for _, slot := range s.recent {
		if slot.at != nil {
			s.others[slot.at] += slot.sum
		}
	}
	delete(s.others, nil)
	for at, sum := range s.others {
		kernel.AtomicAdd(at, float32(sum))
	}
}

// rows binds a function to the sums.
func (s *tandemSums) rows(row func(*devices.Launch, [2]int, int, int, *tandemSums) error) tandemRow {
	return func(l *devices.Launch, outer [2]int, from, to int) error { return row(l, outer, from, to, s) }
}`

// loop writes the function that runs a launch, and the two that it gives rows to.
func (f *file) loop(source *front.Kernel, k *ir.Kernel, name string) {
	adjacent := []string{}
	for _, p := range k.Params {
		if p.Read || p.Written {
			adjacent = append(adjacent, fmt.Sprintf("l.Args[%d].Stride[%d] == 1", p.Position, p.Rank-1))
		}
	}
	if len(adjacent) == 0 {
		adjacent = append(adjacent, "true")
	}
	checked, interior, launch := f.name(source, name+"Checked"), f.name(source, name+"Interior"), "l"
	if f.support["tandemRows"] == "" {
		f.reserve("tandemRow")
	}
	if k.Grouped() {
		launch = fmt.Sprintf("%s(l, %#v)", f.need("tandemGroups", groupsDefinition), k.Group)
	}
	f.line("func %s(l *devices.Launch) error {\nadjacent := %s", name, strings.Join(adjacent, " && "))
	rows := checked + ", " + interior
	if sumsFloat32(k) {
		for _, imported := range []string{"unsafe", module + "/kernel"} {
			f.use(imported)
		}
		if f.support["tandemSums"] == "" {
			f.reserve("tandemSum")
		}
		f.line("sums := %s{launch: l, each: %d}\ndefer sums.release()", f.need("tandemSums", sumsDefinition), ir.Float32TermsPerItem(k))
		rows = fmt.Sprintf("sums.rows(%s), sums.rows(%s)", checked, interior)
	}
	f.line("return %s(%s, %d, adjacent, %s)\n}\n", f.need("tandemRows", rowsDefinition), launch, max(len(k.Indices)-1, 0), rows)

	// A declared reduction has its array to itself. Whether an atomic does is known only in a call.
	names := k.Names
	body := ir.Rewrite(k.Body, func(s ir.Stmt) []ir.Stmt {
		if u, ok := s.(*ir.Update); ok && !isFloat32Term(u) && (u.Array.Local() || u.Array.Reduction != nil && u.Array.Reduction.Declared) {
			return names.Expand(u)
		}
		return []ir.Stmt{s}
	})
	(&row{file: f, kernel: k, strided: true}).write(checked, opt.Simplify(body))
	(&row{file: f, kernel: k}).write(interior, opt.Specialize(body, make([]ir.Outcome, k.Sites)))
}

func sumsFloat32(k *ir.Kernel) bool { return slices.ContainsFunc(k.Params, (*ir.Param).SumsFloat32) }

func isFloat32Term(u *ir.Update) bool { return u.Array.SumsFloat32() && u.AddsFloat32() }

// row writes a function of type tandemRow, which also takes the sums if the kernel has any.
type row struct {
	*file
	kernel  *ir.Kernel
	strided bool
	text    bytes.Buffer
	// setup declares what the body has used so far, since Go allows no more.
	setup []string
	setUp map[string]bool
	// varying holds the variables that differ along the row, and starts the
	// positions that do not, by their text.
	varying ir.VarSet
	starts  map[string]string
}

func (r *row) line(format string, args ...any) { fmt.Fprintf(&r.text, format+"\n", args...) }

// local returns a variable that is set once, ahead of the loop.
func (r *row) local(name, format string, args ...any) string {
	if !r.setUp[name] {
		r.setUp[name] = true
		r.setup = append(r.setup, name+" := "+fmt.Sprintf(format, args...)+"\n")
	}
	return name
}

func (r *row) write(name string, body []ir.Stmt) {
	r.setUp, r.starts, r.varying = map[string]bool{}, map[string]string{}, ir.Assigned(body)
	// The variables go ahead of all statements, so that no goto jumps past one.
	r.varying.Declare(ir.Type.String, func(t, idents string) { r.line("var %s %s", idents, t) })
	for _, a := range ir.Locals(body) {
		if a.Table != nil {
			r.local(a.Ident(), "&%s", r.table(a))
		} else {
			r.setup = append(r.setup, fmt.Sprintf("var %s [%d]%s\n", a.Ident(), a.Len, a.T))
		}
	}
	index, read := "item", ir.Read(body)
	for d, v := range r.kernel.Indices {
		if d == len(r.kernel.Indices)-1 {
			index, r.varying[v] = v.Ident(), true
		} else if read[v] {
			r.local(v.Ident(), "outer[%d]", d)
		}
	}
	for _, p := range r.kernel.Params {
		if read[p.Var] {
			r.scalar(p)
		}
	}
	if ir.Has(body, ir.MayRunLong) {
		r.line("if l.Stopped() {\nreturn &devices.Fault{Cause: devices.Stopped}\n}")
	}
	r.stmts(body)
	r.file.line("func %s(l *devices.Launch, outer [2]int, from, to int%s) error {", name, map[bool]string{true: ", sums *tandemSums"}[sumsFloat32(r.kernel)])
	r.file.line("%sfor %[2]s := from; %[2]s < to; %[2]s++ {\n%s}\nreturn nil\n}\n", strings.Join(r.setup, ""), index, &r.text)
}

// table returns the package's variable that holds a table. Equal tables share one.
func (r *row) table(a *ir.Param) string {
	literal := fmt.Sprintf("[%d]%s{\n%s}", a.Len, a.T, a.Initializer(func(c *ir.Const) string { return r.untyped(c) }))
	if r.tables[literal] == "" {
		r.tables[literal] = fmt.Sprint("tandemTable", len(r.tables))
	}
	return r.need(r.tables[literal], "var "+r.tables[literal]+" = "+literal)
}

func (r *row) scalar(p *ir.Param) {
	bits := fmt.Sprintf("l.Args[%d].Bits", p.Position)
	switch p.T {
	case ir.Bool:
		r.local(p.Ident(), "%s != 0", bits)
	case ir.Float32:
		r.local(p.Ident(), "%s.Float32frombits(uint32(%s))", r.use("math"), bits)
	case ir.Float64:
		r.local(p.Ident(), "%s.Float64frombits(%s)", r.use("math"), bits)
	default:
		r.local(p.Ident(), "%s(%s)", p.T, bits)
	}
}

func (r *row) stmts(list []ir.Stmt) {
	for _, s := range list {
		r.stmt(s)
	}
}

func (r *row) stmt(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.Assign:
		r.line("%s = %s", s.Var.Ident(), r.untyped(s.Value))
	case *ir.Load:
		r.line("%s = %s", s.Var.Ident(), r.element(s.Element))
	case *ir.Store:
		r.line("%s = %s", r.element(s.Element), r.untyped(s.Value))
	case *ir.Check:
		r.check(s)
	case *ir.Update:
		if isFloat32Term(s) {
			r.term(s)
		} else {
			r.atomic(s)
		}
	case *ir.If:
		cond, then, otherwise := s.Cond, s.Then, s.Else
		if len(then) == 0 {
			cond, then, otherwise = ir.Not(cond), otherwise, nil
		}
		r.line("if %s {", r.expr(cond))
		r.stmts(then)
		if len(otherwise) > 0 {
			r.line("} else {")
			r.stmts(otherwise)
		}
		r.line("}")
	case *ir.Count:
		v := s.Var.Ident()
		r.line("for %s = %s; %[1]s %[3]s %s; %[1]s %[5]s= %s {", v, r.untyped(s.From), s.Op, r.untyped(s.Limit), s.Advance(), r.untyped(s.Step))
		r.stmts(s.Body)
		r.line("}")
	case *ir.Loop:
		r.line("for {")
		r.stmts(s.Body)
		r.line("}")
	case *ir.Block:
		r.stmts(s.Body)
		r.line("end%d:", s.Label)
	case *ir.Exit:
		r.line("goto end%d", s.Label)
	}
}

func (r *row) element(e ir.Element) string {
	a, name := e.Array, e.Array.Ident()
	if a.Local() {
		return fmt.Sprintf("%s[%s]", name, r.untyped(e.Index[0]))
	}
	r.local(name, "devices.Elements[%s](&l.Args[%d])", a.Elem.Spell(func(f ir.Field) string { return f.Ident() }), a.Position)
	position := r.local(name+"_at", "l.Args[%d].Offset", a.Position)
	for d, index := range e.Index {
		position += " + " + r.operand(index, r.untyped)
		if d < a.Rank-1 || r.strided {
			position += "*" + r.local(fmt.Sprint(name, "_s", d), "l.Args[%d].Stride[%d]", a.Position, d)
		}
		// The Go compiler moves nothing out of a loop.
		if d == a.Rank-2 && !slices.ContainsFunc(e.Index[:d+1], r.varying.In) {
			if r.starts[position] == "" {
				r.starts[position] = r.local(fmt.Sprint(name, "_row", len(r.starts)), "%s", position)
			}
			position = r.starts[position]
		}
	}
	return fmt.Sprintf("%s[%s]%s", name, position, e.Selectors(r.untyped))
}

func (r *row) check(c *ir.Check) {
	record := c.Fault().Record
	fields := "Cause: devices." + causes[devices.Cause(record[0].(*ir.Const).Bits)]
	for i, name := range []string{"Param", "Dim", "Index"} {
		if value := record[1+i]; !ir.Equal(value, ir.IntConst(0)) {
			fields += ", " + name + ": " + r.untyped(value)
		}
	}
	r.line("if %s {\nreturn &devices.Fault{%s}\n}", r.expr(c.Fails()), fields)
}

var causes = map[devices.Cause]string{
	devices.IndexOutOfRange: "IndexOutOfRange", devices.DivideByZero: "DivideByZero", devices.NegativeShift: "NegativeShift",
	devices.LocalIndexOutOfRange: "LocalIndexOutOfRange", devices.SliceOutOfRange: "SliceOutOfRange", devices.OutsideRegion: "OutsideRegion",
}

// exchangeDefinition yields the old value, which the functions of package atomic do not all do.
const exchangeDefinition = `// tandemExchange stores v if *p holds old, and returns what *p held.
func tandemExchange[T comparable](p *T, old, v T, load func(*T) T, swap func(*T, T, T) bool) T {
	for {
		if held := load(p); held != old || swap(p, old, v) {
			return held
		}
	}
}`

func (r *row) term(u *ir.Update) {
	element, value, shared := r.element(u.Element), r.expr(u.Values[0]), !u.Array.Reduction.Declared
	long := r.local(u.Array.Ident()+"_long", "l.Args[%d].LongSums", u.Array.Position)
	r.line("if at, term := &%s, %s; %s && !sums.inPlace(at) {\nsums.hold(at, term)\n} else {", element, value, long)
	if shared {
		r.line("kernel.AtomicAdd(at, term)")
	} else {
		r.line("*at += term")
	}
	r.line("}")
}

func (r *row) atomic(u *ir.Update) {
	args, t := []string{"&" + r.element(u.Element)}, u.Layout().T
	for _, v := range u.Values {
		args = append(args, r.expr(v))
	}
	function := func(stem string) string {
		return r.use("sync/atomic") + "." + stem + strings.ToUpper(t.String()[:1]) + t.String()[1:]
	}
	var name string
	switch u.Op {
	case ir.Add, ir.Minimum, ir.Maximum:
		name = r.use(module+"/kernel") + map[ir.Op]string{ir.Add: ".AtomicAdd", ir.Minimum: ".AtomicMin", ir.Maximum: ".AtomicMax"}[u.Op]
	case ir.CompareSwap:
		name, args = r.need("tandemExchange", exchangeDefinition), append(args, function("Load"), function("CompareAndSwap"))
	default:
		name = function(map[ir.Op]string{ir.And: "And", ir.Or: "Or", ir.Swap: "Swap", ir.Get: "Load"}[u.Op])
	}
	call := name + "(" + strings.Join(args, ", ") + ")"
	if u.Old != nil {
		call = u.Old.Ident() + " = " + call
	}
	r.line("%s", call)
}
