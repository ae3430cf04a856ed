package cfamily

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/group"
	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/lanes"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// This file prints the functions of a program for the CPU.

// The positions in the words of the entry point.
const (
	rangeLo = region.MaxRank * iota
	rangeHi
	interiorLo
	interiorHi
	firstArg
)

// C prints a kernel in the dialect devices.C, and tells how it was vectorised. The
// function fast runs the interior, or all work-items if there is none, and the function
// plain runs the rest. Each takes a box, and returns whether an item faulted.
func C(k *ir.Kernel, f Facts) (source string, verdict lanes.Verdict) {
	p := newPrinter(c11, widened(k, f), f)
	p.defineFrame()
	outcomes, suits := f.Interior, p.suitsFast()
	if outcomes == nil {
		outcomes = f.Anywhere
	}
	rim := f.Interior != nil && !f.Sizes.IdleRim
	if rim || suits != "" {
		// A group of the rim has as many items as any other.
		p.sizes.Vectors = f.Sizes.Vectors
		p.box("plain", f.Anywhere, map[bool]lanes.Shape{false: lanes.Scalar, true: f.Shape}[k.Grouped()])
	}
	p.sizes = f.Sizes
	verdict = p.box("fast", outcomes, f.Shape)

	p.line("void %s(const int64_t *words, int64_t *fault) {", devices.Entry)
	p.line("const i64 all[6] = {%s};", strings.Join(p.corners(rangeLo, p.groupsUpTo), ", "))
	p.line("if (all[0] >= all[3] || all[1] >= all[4] || all[2] >= all[5]) return;")
	if suits != "" {
		p.line("if (!(%s)) { plain(words, fault, all); return; }", suits)
	}
	if f.Interior == nil {
		p.line("fast(words, fault, all);")
	} else if p.findInterior(); rim {
		p.aroundInterior()
	} else {
		p.line("if (cut(in, all)) fast(words, fault, in);")
	}
	p.line("}")
	return p.program(""), verdict
}

func word(position int) string { return fmt.Sprintf("words[%d]", position) }

func (p *printer) corners(first int, count func(d int, position string) string) (words []string) {
	for i := range 2 * region.MaxRank {
		words = append(words, count(i%region.MaxRank, word(first+i)))
	}
	return words
}

// suitsFast returns the condition under which a launch has the likely sizes, or "" if there are none.
func (p *printer) suitsFast() string {
	var all []string
	if row, last := p.facts.Sizes.Row, len(p.kernel.Indices)-1; row[0] < row[1] {
		all = append(all, fmt.Sprintf("all[%d] <= %d && all[%d] >= %d", last, row[0], region.MaxRank+last, row[1]))
	}
	p.eachParam(func(param *ir.Param, position int) {
		if known := p.facts.Sizes.of(param).RowStride; known > 0 && isUsed(param) {
			all = append(all, fmt.Sprintf("%s == %d", word(position+2*param.Rank), known))
		}
	})
	return strings.Join(all, " && ")
}

// bandItems is about how many items of the interior run before the rim beside them,
// which then finds its elements in the cache.
const bandItems = 4096

func (p *printer) findInterior() {
	p.line("i64 in[6] = {%s};", strings.Join(p.corners(interiorLo, func(_ int, position string) string { return position }), ", "))
	p.define("cut", `static int cut(i64 *in, const i64 *all) {
	int some = 1;
	for (int d = 0; d < 3; d++) {
		if (in[d] < all[d]) in[d] = all[d];
		if (in[3 + d] > all[3 + d]) in[3 + d] = all[3 + d];
		some &= in[d] < in[3 + d];
	}
	return some;
}`)
}

// aroundInterior cuts the range into its part of the interior and the slabs around that.
func (p *printer) aroundInterior() {
	p.line("if (!cut(in, all)) { plain(words, fault, all); return; }")
	rank, box := len(p.kernel.Indices), []string{"all[0]", "all[1]", "all[2]", "all[3]", "all[4]", "all[5]"}
	run := func(function string, d int, from, to string) {
		part := slices.Clone(box)
		part[d], part[region.MaxRank+d] = from, to
		p.line("if (%s < %s && %s(words, fault, (const i64[6]){%s})) return;", from, to, function, strings.Join(part, ", "))
	}
	var slabs func(d int)
	slabs = func(d int) {
		lo, hi := fmt.Sprintf("in[%d]", d), fmt.Sprintf("in[%d]", region.MaxRank+d)
		run("plain", d, box[d], lo)
		outer := slices.Clone(box)
		if d == rank-1 {
			run("fast", d, lo, hi)
		} else {
			band := fmt.Sprint("1 + ", bandItems)
			for further := d + 1; further < rank; further++ {
				band += fmt.Sprintf(" / (in[%d] - in[%d])", region.MaxRank+further, further)
			}
			if ir.Has(p.kernel.Body, ir.IsLoop) {
				band += fmt.Sprint(" + ", 63) // its rows may share what they load
			}
			box[d], box[region.MaxRank+d] = fmt.Sprint("from", d), fmt.Sprint("to", d)
			p.line("for (i64 from%[1]d = %[2]s, to%[1]d, band = %[4]s; from%[1]d < %[3]s; from%[1]d = to%[1]d) {", d, lo, hi, band)
			p.line("to%[1]d = %[2]s - from%[1]d > band ? from%[1]d + band : %[2]s;", d, hi)
			slabs(d + 1)
			p.line("}")
		}
		box = outer
		run("plain", d, hi, box[region.MaxRank+d])
	}
	slabs(0)
}

// box writes a function that runs the work-items of a box that is not empty.
func (p *printer) box(name string, outcomes []ir.Outcome, shape lanes.Shape) (verdict lanes.Verdict) {
	indices := p.kernel.Indices
	if indices == nil {
		indices = []*ir.Var{p.NewVar("item", ir.Int)}
	}
	var loops []*ir.Count
	var corners []string
	for d, index := range indices {
		from, to := p.NewVar("from", ir.Int), p.NewVar("to", ir.Int)
		loop := ir.Range(index, to, ir.InTurn)
		loop.From, loop.Trips.Typical = from, cmp.Or(p.sizes.Range[d].Typical, 512)
		loops, corners = append(loops, loop), append(corners, fmt.Sprintf("%s = box[%d], %s = box[%d]", from.Ident(), d, to.Ident(), region.MaxRank+d))
	}
	atomic := func(a *ir.Param) bool { return p.facts.sharing(a) == Anybody }
	o := lanes.Options{
		Form: p.facts.Form, Vectors: p.sizes.Vectors, Limit: p.limit,
		RowStride: func(a *ir.Param) int { return p.sizes.of(a).RowStride },
		Private:   func(a *ir.Param) bool { return p.facts.sharing(a) == Launch },
		Atomic:    func(a *ir.Param) bool { return atomic(a) || p.facts.summation(a) == Guarded },
		InOrder:   p.facts.Serial || p.facts.Racy, Overlap: p.facts.Overlap, Relaxed: p.kernel.Relaxed,
		Specialised: p.facts.Interior != nil && name == "fast" && !p.kernel.Grouped(),
	}
	o.Shape = shape
	body := p.specialize(outcomes, opt.Needed)
	if row, last := p.sizes.Row, loops[len(loops)-1]; row[0] < row[1] {
		last.From, last.Limit, last.Trips = ir.IntConst(row[0]), ir.IntConst(row[1]), ir.Trips{}
	}
	if p.kernel.Grouped() {
		body, verdict = p.groups(loops, body, o)
	} else {
		body, verdict = lanes.Range(&p.Names, loops, body, o)
	}
	body = p.lowerUpdates(p.pollStop(body), atomic)

	// Compilers heed restrict only on parameters.
	params, args := "const i64 *words, i64 *fault, const i64 *box", "words, fault, box"
	p.eachParam(func(param *ir.Param, position int) {
		if param.Rank > 0 { // as an integer, the address may lie outside the memory
			params += ", " + p.pointer(param)
			args += fmt.Sprintf(", (%s)(uintptr_t)(%s + %s * %d)", p.pointerType(param), word(position), word(position+1), param.Elem.Size)
		}
	})
	p.line("static __attribute__((noinline)) int %s_on(%s) {", name, params)
	p.line("const i64 %s;", strings.Join(corners, ", "))
	if p.facts.guards() {
		p.line(quotaDeclaration)
	}
	p.unpack(body)
	p.hostArrays(body)
	p.sharesSeries = sharesSeries(body)
	p.onStop = "return 1;"
	p.scope(body)
	p.line("return 0;")
	p.line("}")
	p.line("static int %[1]s(const i64 *words, i64 *fault, const i64 *box) { return %[1]s_on(%[2]s); }\n", name, args)
	return verdict
}

// limit bounds what the code of a box does not compute itself; it is an infer.Limits.
func (p *printer) limit(e ir.Expr) (lo, hi int64) {
	v, _ := e.(*ir.Var)
	if at := slices.IndexFunc(p.kernel.Params, func(param *ir.Param) bool { return param.Var == v }); at >= 0 {
		sizes := p.sizes.of(p.kernel.Params[at])
		return map[bool]int64{true: -sizes.Limit}[sizes.Negative], sizes.Limit
	} else if _, length := e.(*ir.Len); length || slices.Contains(p.kernel.Indices, v) {
		return 0, p.sizes.Limit
	}
	return 0, 0
}

// groups vectorises along the last side of a group. The verdict is that of the first
// loop to stay scalar, if any does.
func (p *printer) groups(loops []*ir.Count, body []ir.Stmt, o lanes.Options) (code []ir.Stmt, verdict lanes.Verdict) {
	verdict.Vectorised = true
	var others []lanes.Shape
	var rewrite func(list []ir.Stmt) []ir.Stmt
	rewrite = func(list []ir.Stmt) (out []ir.Stmt) {
		for _, s := range list {
			if !ir.IsItems(s) || ir.Has(s.(*ir.Count).Body, ir.IsItems) {
				out = append(out, ir.MapLists(s, rewrite))
				continue
			}
			code, v := lanes.Vectorise(&p.Names, []*ir.Count{s.(*ir.Count)}, s.(*ir.Count).Body, s.(*ir.Count).Body, o)
			if out, others = append(out, code...), slices.Concat(others, v.Close, v.Far); verdict.Vectorised {
				verdict = v
			}
		}
		return out
	}
	for _, loop := range slices.Backward(loops) {
		loop.Body, body = body, []ir.Stmt{loop}
	}
	code = rewrite(opt.Canonical(&p.Names, group.DropClearing(p.kernel, opt.Optimize(&p.Names, body, opt.Short)), opt.Short, p.limit, o.Overlap))
	verdict.Close, verdict.Far = nil, slices.Compact(slices.Sorted(slices.Values(others)))
	return code, verdict
}

// eachParam visits the parameters, with the position of each one's first word.
func (p *printer) eachParam(visit func(param *ir.Param, position int)) {
	position := firstArg
	for _, param := range p.kernel.Params {
		if visit(param, position); param.Rank > 0 {
			position += len(layout(param))
		}
		position++
	}
}

// unpack declares the arrays' shapes, and the scalars that a list uses.
func (p *printer) unpack(body []ir.Stmt) {
	read := ir.Read(body)
	p.eachParam(func(param *ir.Param, position int) {
		if param.Rank > 0 {
			names := layout(param)[1:]
			for i := range names {
				names[i] += " = " + word(position+2+i)
			}
			p.line("const i64 %s;", strings.Join(names, ", "))
		} else if read[param.Var] {
			p.scalar(param.Var, word(position))
		}
	})
}

// maxStackBytes is what a function may keep on the stack of a thread that we did not make.
const maxStackBytes = 64 << 10

// hostArrays declares the arrays of a list. Those that do not fit the stack belong to the thread.
func (p *printer) hostArrays(body []ir.Stmt) {
	room := maxStackBytes
	var tables []*ir.Param
	for _, a := range ir.Locals(body) {
		declared := fmt.Sprintf("%s %s[%d] ALIGNED", typeName(a.T), a.Ident(), a.Len)
		if bytes := a.Len * max(a.Elem.Size, 4); a.Table != nil {
			tables = append(tables, a)
		} else if bytes <= room {
			room -= bytes
			p.line("%s;", declared)
		} else {
			p.line("static _Thread_local %s;", strings.Replace(declared, "[", "_kept[", 1))
			p.line("%s *restrict %s = %[2]s_kept;", typeName(a.T), a.Ident())
			p.line(`__asm__("" : "+r"(%s)); // or its address is looked up at each use`, a.Ident())
		}
	}
	p.tables(tables)
}
