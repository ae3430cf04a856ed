package cfamily

import (
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

const differencesSource = `typedef long long byte_sums __attribute__((vector_size(16), aligned(1), may_alias));
// count is 8 or 16.
INLINE byte_sums go_differences(const u8 *a, const u8 *b, int count) {
	typedef char bytes __attribute__((vector_size(16)));
	typedef long long half __attribute__((aligned(1), may_alias));
	if (count == 16) return __builtin_ia32_psadbw128((bytes)*(const byte_sums *)a, (bytes)*(const byte_sums *)b);
	return __builtin_ia32_psadbw128((bytes)(byte_sums){*(const half *)a}, (bytes)(byte_sums){*(const half *)b});
}`

// differencesOf returns s if it is a loop in the role Differences over adjacent bytes, and its sum.
func (p *printer) differencesOf(s ir.Stmt) (row *ir.Count, sum *ir.Var) {
	row, ok := s.(*ir.Count)
	if !ok || row.Role != ir.Differences || ir.Touches(row.Body, func(e *ir.Element, _ bool) bool { return !e.Array.Local() && p.facts.Params[e.Array.Position].Strided }) {
		return nil, nil
	}
	return row, ir.Target(row.Body[2])
}

// differences prints s if it is such a loop, or one over the rows of a block that ends with
// one, and reports whether it is. The sums stay in a vector until the last row.
func (p *printer) differences(s *ir.Count, head string) bool {
	row, sum := p.differencesOf(s)
	var before []ir.Stmt
	if last := len(s.Body) - 1; row == nil && last >= 0 {
		row, sum = p.differencesOf(s.Body[last])
		before = s.Body[:last]
	}
	if row == nil || ir.Read(before)[sum] || ir.Assigned(before)[sum] || len(ir.Escapes(before)) > 0 || slices.ContainsFunc(before, ir.IsLoop) {
		return false
	}
	p.define("go_differences", differencesSource)
	p.line("{")
	p.line("byte_sums sums = {0};")
	if row != s {
		p.line("%s 16", p.unroll)
		p.line("for (%s) {", head)
		p.stmts(before)
	}
	for at, length := 0, int(row.Limit.(*ir.Const).Bits); at < length; at += 16 {
		p.line("%s = %d;", row.Var.Ident(), at)
		p.line("sums += go_differences(&%s, &%s, %d);", p.element(row.Body[0].(*ir.Load).Element), p.element(row.Body[1].(*ir.Load).Element), min(16, length-at))
	}
	if row != s {
		p.line("}")
	}
	p.line("%[1]s = (%s)(%[1]s + sums[0] + sums[1]);", sum.Ident(), typeName(sum.T))
	p.line("}")
	return true
}
