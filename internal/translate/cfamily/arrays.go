package cfamily

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// arrays declares the arrays of a list. shared goes before those of a work-group.
func (p *printer) arrays(list []ir.Stmt, shared string) {
	var tables []*ir.Param
	for _, a := range ir.Locals(list) {
		switch {
		case a.Table != nil:
			tables = append(tables, a)
		case a.Shared:
			p.line("%s%s;", shared, arrayDeclaration(a))
		default:
			p.line("%s;", arrayDeclaration(a))
		}
	}
	p.tables(tables)
}

func arrayDeclaration(a *ir.Param) string {
	return fmt.Sprintf("%s %s[%d]", typeName(a.T), a.Ident(), a.Len)
}

// tables defines constant data ahead of the present function.
func (p *printer) tables(tables []*ir.Param) {
	space := cmp.Or(p.table, "static const ")
	if p.constant == "" || len(tables) == 0 {
		for _, a := range tables {
			p.define(a.Ident(), fmt.Sprintf("%s%s = {\n%s};", space, arrayDeclaration(a), a.Initializer(p.literal)))
		}
		return
	}
	// In OpenCL each constant variable may count as an argument, of which a device need allow only 8.
	var fields, values string
	for _, a := range tables {
		if a.Table[a.Len-1].Bits == 0 {
			// Clang would split off the zeros at the end, and Oclgrind then reports their loads.
			a = &ir.Param{Var: a.Var, Len: a.Len + 1, Table: append(slices.Clip(a.Table), ir.As(a.T, ir.IntConst(1)).(*ir.Const))}
		}
		fields, values = fields+arrayDeclaration(a)+"; ", values+"{\n"+a.Initializer(p.literal)+"}, "
		p.line("%s%s *%s = tables.%[3]s;", space, typeName(a.T), a.Ident())
	}
	p.define("tables", fmt.Sprintf("%sstruct { %s} tables = {%s};", space, fields, values))
}
