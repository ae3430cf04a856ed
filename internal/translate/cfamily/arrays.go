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

// maxTableBytes is how much of OpenCL's constant memory tables may take before they displace
// the arrays that are broadcast. A driver gives those up to half of it, and 64 KiB is promised.
const maxTableBytes = 16 << 10

// tableBytes returns what the tables among some arrays may take in OpenCL, with their padding.
func tableBytes(arrays []*ir.Param) (bytes int) {
	for _, a := range arrays {
		if a.Table != nil {
			bytes += ((a.Len+padding(a))*storedSize(a) + 7) &^ 7
		}
	}
	return bytes
}

// storedSize returns the bytes of a declared array's element, as typeName has it.
func storedSize(a *ir.Param) int {
	if a.T == ir.Bool {
		return 4
	}
	return a.Elem.Size
}

// padding is 1 if a table needs a last element that is not zero. Clang splits off a run of
// zeros at the end, and Oclgrind then takes their loads for errors.
func padding(table *ir.Param) int {
	const minRun = 8
	if table.Len < minRun || slices.ContainsFunc(table.Table[table.Len-minRun:], func(c *ir.Const) bool { return c.Bits != 0 }) {
		return 0
	}
	return 1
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
		if padding(a) > 0 {
			a = &ir.Param{Var: a.Var, Len: a.Len + 1, Table: append(slices.Clip(a.Table), ir.As(a.T, ir.IntConst(1)).(*ir.Const))}
		}
		fields, values = fields+arrayDeclaration(a)+"; ", values+"{\n"+a.Initializer(p.literal)+"}, "
		p.line("%s%s *%s = tables.%[3]s;", space, typeName(a.T), a.Ident())
	}
	if tableBytes(tables) > maxTableBytes {
		p.define("CONSTANT", "#undef CONSTANT\n#define CONSTANT __global const")
	}
	p.define("tables", fmt.Sprintf("%sstruct { %s} tables = {%s};", space, fields, values))
}
