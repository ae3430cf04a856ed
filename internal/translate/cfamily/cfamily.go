// Package cfamily prints a kernel in the dialects of C that devices compile.
// One printer writes statements and expressions; a dialect is a table of
// spellings and an entry point.
package cfamily

import (
	"fmt"
	"strings"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// dialect holds what differs among the languages.
type dialect struct {
	// header defines i8 to u64, and the macro INLINE.
	header string
	// doubles is what a program needs before it may name the type double.
	doubles string
	// global qualifies a pointer to an array.
	global string
	// restrict promises that a pointer is the only way to its elements.
	restrict string
	// entry starts the declaration of an accelerator's entry point.
	entry string
	// shared declares a work-group's array, and constant qualifies a pointer to an
	// array that is broadcast.
	shared, constant string
	// table declares constant data outside any function, if "static const " does not.
	table string
	// thread spells a thread's position in the launch, inGroup that in its group, and
	// group that of the group, along dimension 0, 1 or 2.
	thread, inGroup, group func(dim int) string
	// barrier waits for a group and its local memory, and globalBarrier for all its
	// stores. fence orders one thread's.
	barrier, globalBarrier, fence string
	// required follows entry, with the sides of a group if it must have those.
	required func(x, y, z int) string
	// unroll is the pragma that takes a count.
	unroll string
	// atomic returns the format of a call that takes an address and the values, and
	// yields the old value; or "" if there is none. Get, Swap and CompareSwap have
	// one for every integer.
	atomic func(op ir.Op, t ir.Type, shared bool) string
	// residual is the type of an accelerator's residuals.
	residual ir.Type
	// long is the suffix of a 64-bit literal.
	long string
	// wraps is set if signed arithmetic wraps as in Go.
	wraps bool
	// rsqrt is set if the library has a fast reciprocal root. On the CPU, Newton's
	// method took 1.5 to 2 times as long as a root and a division, in n-body.
	rsqrt bool
	// math returns the name and, if it needs one, the declaration of a function
	// that C's library has for a float type.
	math func(name string, t ir.Type, arity int) (call, declaration string)
	// functions adds to the table of that name. A key may end in a space and a type.
	functions map[string]string
}

// printer writes one program.
type printer struct {
	*dialect
	ir.Names
	kernel *ir.Kernel
	facts  Facts
	sizes  Sizes // those of the facts, where the present function relies on them

	// support holds the functions that the program calls, each after those that
	// it calls itself.
	support strings.Builder
	defined map[string]bool

	sharesSeries bool // the present code calls Exp and Log, and does not inline them

	text   strings.Builder
	depth  int
	onStop string // the statement by which a work-item gives up
	// inLanes is set inside a loop that is to be vectorised.
	inLanes bool
}

func newPrinter(d *dialect, k *ir.Kernel, f Facts) *printer {
	return &printer{dialect: d, Names: k.Names, kernel: k, facts: f, defined: map[string]bool{}}
}

func (p *printer) program(pragmas string) string {
	header := p.header + pragmas
	if p.kernel.Uses(ir.Float64) {
		header += p.doubles
	}
	for _, a := range p.kernel.Params {
		if isUsed(a) && (a.T == ir.Struct || a.T == ir.Fixed) {
			header += "typedef " + declaration(a.Elem, a.Ident()+"_t") + ";\n"
		}
	}
	return fmt.Sprintf("// Kernel %+q, translated from Go by Tandem.\n%s%s\n%s", p.kernel.Name, header, &p.support, &p.text)
}

// line writes one line, and indents by its braces.
func (p *printer) line(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if strings.HasPrefix(text, "}") {
		p.depth--
	}
	p.text.WriteString(strings.Repeat("\t", p.depth) + text + "\n")
	if strings.HasSuffix(text, "{") {
		p.depth++
	}
}

func (p *printer) close(braces int) {
	for range braces {
		p.line("}")
	}
}

// typeName gives a bool the width of a float, which vectorises best.
func typeName(t ir.Type) string {
	switch {
	case t == ir.Bool:
		return "i32"
	case t == ir.Float32:
		return "float"
	case t == ir.Float64:
		return "double"
	case t.IsSigned():
		return fmt.Sprint("i", t.Bits())
	default:
		return fmt.Sprint("u", t.Bits())
	}
}

// declaration declares a name for what lies in memory, where a bool is a byte.
func declaration(l *ir.Layout, name string) string {
	switch l.T {
	case ir.Fixed:
		return declaration(l.Elem, fmt.Sprintf("%s[%d]", name, l.Len))
	case ir.Struct:
		text := "struct { "
		for _, f := range l.Fields {
			text += declaration(f.Layout, f.Ident()) + "; "
		}
		return text + "} " + name
	case ir.Bool:
		return "u8 " + name
	}
	return typeName(l.T) + " " + name
}

func isUsed(a *ir.Param) bool { return a.Read || a.Written }

// pointerType returns the type of an array's memory.
func (p *printer) pointerType(a *ir.Param) string {
	elem := declaration(a.Elem, "*")
	if !isUsed(a) {
		elem = "u8 *" // an unused array of float64 must not rule a device out
	} else if a.T == ir.Struct || a.T == ir.Fixed {
		elem = a.Ident() + "_t *"
	}
	switch {
	case p.facts.Params[a.Position].Broadcast && p.constant != "":
		return p.constant + elem
	case !a.Written:
		return p.global + "const " + elem
	}
	return p.global + elem
}

// pointer declares an array. One that other threads change is not restricted.
func (p *printer) pointer(a *ir.Param) string {
	if p.facts.Overlap || p.facts.sharing(a) == Anybody || p.entry == "" && p.facts.summation(a) == Guarded || a.Written && p.kernel.Grouped() && p.entry != "" {
		return p.pointerType(a) + a.Ident()
	}
	return p.pointerType(a) + p.restrict + " " + a.Ident()
}

// layout returns the names of the words that follow an array's memory.
func layout(a *ir.Param) []string {
	words := []string{offset(a)}
	for d := range a.Rank {
		words = append(words, length(a, d))
	}
	for d := range a.Rank {
		words = append(words, stride(a, d))
	}
	return words
}

func offset(a *ir.Param) string        { return a.Ident() + "_at" }
func length(a *ir.Param, d int) string { return fmt.Sprint(a.Ident(), "_n", d) }
func stride(a *ir.Param, d int) string { return fmt.Sprint(a.Ident(), "_s", d) }

// scalar declares a scalar parameter from the word that holds it.
func (p *printer) scalar(v *ir.Var, word string) {
	value := fmt.Sprintf("(%s)%s", typeName(v.T), word)
	if v.T.IsFloat() {
		value = fmt.Sprintf("%s((u%d)%s)", p.function("from_bits", v.T), v.T.Bits(), word)
	}
	p.line("const %s %s = %s;", typeName(v.T), v.Ident(), value)
}
