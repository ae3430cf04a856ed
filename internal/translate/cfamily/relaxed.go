package cfamily

import (
	"fmt"
	"go/token"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// relaxed returns the faster form of an expression in a relaxed kernel, or "". The
// printer chooses what is fused, so the compilers' own contraction stays off, and all
// paths of a kernel round alike.
func (p *printer) relaxed(e ir.Expr) (text string, infix bool) {
	t := e.Type()
	if a, b, c, ok := ir.MultiplyAdd(e); ok {
		return fmt.Sprintf("%s(%s, %s, %s)", p.function("fused", t), p.bare(a), p.bare(b), p.bare(c)), false
	}
	x, y, ok := ir.OverRoot(e)
	if _, narrows := e.(*ir.Convert); ok && p.rsqrt {
		call, _ := p.math("rsqrt", t, 1)
		return fmt.Sprintf("%s * %s(%s)", p.expr(x), call, p.bare(y)), true
	} else if ok && narrows {
		return p.binary(&ir.Binary{T: t, Op: token.QUO, X: x, Y: &ir.Call{T: t, Func: ir.Sqrt, Args: []ir.Expr{y}, Narrow: true}})
	}
	return "", false
}
