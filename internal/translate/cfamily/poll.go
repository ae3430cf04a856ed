package cfamily

import (
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// pollStop makes the CPU's code give up once Launch.Stop is set. The test goes around the
// kernel's own long loops, where it costs next to nothing, and never into vector code.
func (p *printer) pollStop(body []ir.Stmt) []ir.Stmt {
	if !ir.Has(p.kernel.Body, ir.MayRunLong) {
		return body
	}
	last, stop := firstArg, p.NewVar("stop", ir.Bool)
	p.eachParam(func(param *ir.Param, position int) {
		if last = position + 1; param.Rank > 0 {
			last += len(layout(param))
		}
	})
	p.define(stop.Ident(), "#define "+stop.Ident()+" (*(const volatile i32 *)(uintptr_t)"+word(last)+")")
	zero := ir.IntConst(0)
	poll := ir.When(stop, &ir.Fault{Record: [...]ir.Expr{ir.IntConst(int(devices.Stopped)), zero, zero, zero}}, &ir.Exit{Label: ir.Stop})
	var rewrite func(list []ir.Stmt) []ir.Stmt
	rewrite = func(list []ir.Stmt) (out []ir.Stmt) {
		for _, s := range list {
			loop, counts := s.(*ir.Count)
			if counts && (loop.Role == ir.Lanes || loop.Role == ir.Transposing) {
				out = append(out, s)
				continue
			}
			out = append(out, ir.MapLists(s, func(inner []ir.Stmt) []ir.Stmt {
				if ir.IsLoop(s) && ir.Has(inner, ir.MayRunLong) {
					return append([]ir.Stmt{poll}, rewrite(inner)...)
				}
				return rewrite(inner)
			}))
		}
		return out
	}
	return rewrite(body)
}
