package cfamily

import "github.com/tandemrt/tandem/internal/translate/ir"

// arrays declares the arrays of a list. shared goes before those of a work-group.
func (p *printer) arrays(list []ir.Stmt, shared string) {
	for _, a := range ir.Locals(list) {
		space := ""
		if a.Shared {
			space = shared
		}
		p.line("%s%s %s[%d];", space, typeName(a.T), a.Ident(), a.Len)
	}
}
