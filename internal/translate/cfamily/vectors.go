package cfamily

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// This file prints the loops that package lanes makes.

var reductionOperators = map[ir.Op]string{ir.Add: "+", ir.Minimum: "min", ir.Maximum: "max", ir.And: "&", ir.Or: "|"}

func (p *printer) lanes(s *ir.Count) {
	pragma, outer := "#pragma omp simd", []*ir.Var{}
	for _, partial := range s.Partials {
		pragma, outer = pragma+fmt.Sprintf(" reduction(%s: %s)", reductionOperators[partial.Op], partial.Var.Ident()), append(outer, partial.Var)
	}
	if onlyCopies(s.Body) {
		pragma += " /* copies */"
	}
	p.line("%s", pragma)
	limit := p.bare(s.Limit)
	if _, fixed := s.Limit.(*ir.Const); fixed {
		limit = "LANES(" + limit + ")"
	}
	p.line("for (i64 %[1]s = %[2]s; %[1]s < %[3]s; %[1]s++) {", s.Var.Ident(), p.bare(s.From), limit)
	p.inLanes = true
	p.scope(s.Body, outer...)
	p.inLanes = false
	p.line("}")
}

func hasFixedLanes(s ir.Stmt) bool {
	loop, ok := s.(*ir.Count)
	if ok {
		_, ok = loop.Limit.(*ir.Const)
	}
	return ok && loop.Role == ir.Lanes
}

// onlyCopies reports whether a loop only fills or empties a local array. Compilers make
// such a loop a block move, and do not report it as vectorised.
func onlyCopies(body []ir.Stmt) bool {
	computes := false
	ir.WalkExprs(body, func(e ir.Expr) {
		switch e.(type) {
		case *ir.Unary, *ir.Binary, *ir.Call:
			computes = computes || e.Type() != ir.Int
		}
	})
	return !computes && ir.Touches(body, func(e *ir.Element, _ bool) bool { return e.Array.Local() && e.Array.Table == nil })
}

// minAlignedSets is the length of a row from which aligning it is worth one more set.
const minAlignedSets = 4

func (p *printer) overlapping(s *ir.Count) {
	base, step := s.Var.Ident(), p.expr(s.Step)
	p.line("%s = %s;", base, p.bare(s.From))
	next := base + " + " + step
	if e := s.Aligned; e != nil {
		size := e.Layout().Size
		bytes := min(p.sizes.Vectors.Bytes, size*int(s.Step.(*ir.Const).Bits))
		next += fmt.Sprintf(" - (%s - %s < %d * %s ? 0 : (i64)((uintptr_t)&%s %% %d / %d))", p.expr(s.Limit), base, minAlignedSets, step, p.element(*e), bytes, size)
	}
	p.line("for (i64 last = %s - %s, next = %s;; %s = next < last ? next : last, next += %[2]s) {", p.expr(s.Limit), step, next, base)
	p.stmts(s.Body)
	p.line("if (%s == last) break;", base)
	p.line("}")
}

// transpose goes by square blocks of one vector a row.
func (p *printer) transpose(s *ir.Count) {
	arrays, inner := ir.Locals(s.Body), s.Body[0].(*ir.Count)
	rows, columns := int(s.Limit.(*ir.Const).Bits), int(inner.Limit.(*ir.Const).Bits)
	side := min(rows&-rows, columns&-columns, p.sizes.Vectors.Bytes/arrays[0].Elem.Size)
	name := p.transposition(arrays[0].T, side)
	for r := 0; r < rows; r += side {
		for c := 0; c < columns; c += side {
			p.line("%s(%s + %d, %d, %s + %d, %d);", name, arrays[1].Ident(), c*rows+r, rows, arrays[0].Ident(), r*columns+c, columns)
		}
	}
}

// transposition defines the function for one block. Each of its steps interleaves the rows
// of the upper half with those of the lower; log2(side) such steps transpose.
func (p *printer) transposition(t ir.Type, side int) string {
	name := fmt.Sprint("transpose_", typeName(t), side)
	var text strings.Builder
	fmt.Fprintf(&text, "INLINE void %s(%s *restrict to, int to_step, const %[2]s *restrict from, int from_step) {\n", name, typeName(t))
	fmt.Fprintf(&text, "\ttypedef %s row __attribute__((vector_size(%d), aligned(4)));\n", typeName(t), side*t.Bits()/8)
	rows := make([]string, side)
	for r := range rows {
		rows[r] = fmt.Sprintf("*(const row *)(from + %d * from_step)", r)
	}
	for step := 1; step < side; step *= 2 {
		next := slices.Clone(rows)
		for r := range next {
			var picks []string
			for c := range side {
				picks = append(picks, fmt.Sprint(r%2*side/2+c/2+c%2*side))
			}
			next[r] = fmt.Sprintf("r%d_%d", step, r)
			fmt.Fprintf(&text, "\tconst row %s = SHUFFLE(i%d, %s, %s, %s);\n", next[r], t.Bits(), rows[r/2], rows[r/2+side/2], strings.Join(picks, ", "))
		}
		rows = next
	}
	for r, row := range rows {
		fmt.Fprintf(&text, "\t*(row *)(to + %d * to_step) = %s;\n", r, row)
	}
	p.define("SHUFFLE", `#ifdef __clang__
#define SHUFFLE(index, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(index, a, b, ...) __builtin_shuffle(a, b, (index __attribute__((vector_size(sizeof(a))))){__VA_ARGS__})
#endif`)
	p.define(name, text.String()+"}")
	return name
}
