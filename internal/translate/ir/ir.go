// Package ir is the typed form of a kernel, from which its regions are inferred
// and all its programs are printed.
//
// Helper functions are inlined, and a struct is its fields. Expressions are pure: they read only variables
// and cannot fail, so their order of evaluation does not matter. Whatever
// touches memory or may fault is a statement. The only jump leaves an enclosing
// block. Nodes are immutable once a kernel is built.
package ir

import (
	"fmt"
	"go/token"
	"math/bits"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/region"
)

// Kernel is the code of one work-item, or of one work-group.
type Kernel struct {
	Name    string
	Types   string   // the type arguments, as in "float32, int"
	Indices []*Var   // never assigned
	Params  []*Param // without the indices
	Body    []Stmt
	// Source is the body before any optimisation. Its variables have no unique IDs.
	Source []Stmt
	// Independent is set if the author asserts that no work-item touches an
	// element that another writes through the same parameter.
	Independent bool
	// Relaxed is set if the author allows fused multiply-adds, reordered sums and approximate roots.
	Relaxed bool
	// Group is zero, or the shape of a work-group, padded with ones. The indices
	// then count groups, and the items are the loops whose Role is Items.
	Group [3]int
	// Every Site is below Sites.
	Sites int
	Names
}

// Grouped reports whether the kernel is that of a work-group.
func (k *Kernel) Grouped() bool { return k.Group != [3]int{} }

// GroupsOf returns what the kernel's indices count in a part: its work-items, or
// the groups whose first items those are.
func (k *Kernel) GroupsOf(part region.Box) region.Box {
	for d, side := range k.Group {
		if side > 1 {
			part = part.With(d, (part.Lo[d]+side-1)/side, (part.Hi[d]+side-1)/side)
		}
	}
	return part
}

// Names allocates variables and labels. A copy continues the original's numbering.
type Names struct {
	Vars   int // every Var.ID is below it
	labels int
}

// NewVar returns a variable.
func (n *Names) NewVar(name string, t Type) *Var {
	n.Vars++
	return &Var{Name: name, ID: n.Vars - 1, T: t}
}

// NewLocal returns an array that the kernel itself declares.
func (n *Names) NewLocal(name string, t Type, length int) *Param {
	return &Param{Var: n.NewVar(name, t), Position: -1, Rank: 1, Elem: Scalar(t), Len: length}
}

// NewTable returns a declared array with a fixed content, all of which has literals.
func (n *Names) NewTable(name string, content []*Const) *Param {
	table := n.NewLocal(name, content[0].T, len(content))
	table.Table = content
	return table
}

// NewLabel returns a label.
func (n *Names) NewLabel() Label {
	n.labels++
	return Label(n.labels)
}

// Param is a scalar or an array that a kernel is given, or an array that it declares.
type Param struct {
	// Var names the parameter and has the scalar's or the element's type. It is
	// never assigned.
	*Var
	Position      int     // in Kernel.Params
	Rank          int     // 0 for a scalar
	Elem          *Layout // of an array
	Read, Written bool
	// Constant is set for a scalar whose value is compiled in.
	Constant bool
	// Reduction is set if all that touches the array folds values into it in one way.
	Reduction *Reduction

	// Len is the length of a declared array, which holds scalars.
	Len int
	// Shared is set if it belongs to a work-group, not to one item.
	Shared bool
	// Table, if not nil, is its content, which nothing changes. All work-items share it.
	Table []*Const
}

// Local reports whether the kernel itself declares the array.
func (p *Param) Local() bool { return p.Len > 0 }

// Initializer returns a table's elements as Go and C list them between braces: in
// lines, and without the zeros at the end.
func (p *Param) Initializer(literal func(*Const) string) string {
	elems := p.Table
	for len(elems) > 1 && elems[len(elems)-1].Bits == 0 {
		elems = elems[:len(elems)-1]
	}
	var text strings.Builder
	for line := range slices.Chunk(elems, 8) {
		for i, c := range line {
			text.WriteString(map[bool]string{true: "\t", false: " "}[i == 0] + literal(c) + ",")
		}
		text.WriteString("\n")
	}
	return text.String()
}

// Reduction is an associative and commutative way to combine two elements.
type Reduction struct {
	Op Op
	// Name is "sum", "min", "max", or that of the user's function.
	Name string
	// Declared is clear if the kernel uses atomics, which private copies can replace.
	Declared bool
	// Identity, Into and With have an entry for each leaf of the element.
	Identity []Expr
	// Body folds With into Into. It has no check and touches no array.
	Into, With []*Var
	Body       []Stmt
	// Summed is nil, or marks the float32 leaves that a user's operator merely adds. They get
	// updates of their own, which are as accurate as those of a sum.
	Summed []bool
}

// Site numbers a place where inference may learn something: a branch, a check,
// a choice between two integers, or a remainder.
type Site int

// NoSite stands in code that is made after inference.
const NoSite Site = -1

// Outcome is the set of ways in which a site may go. It is zero for a site that
// is never reached.
type Outcome uint8

// The outcomes. A check that fails and a min or max that yields its first
// operand count as true.
const (
	MayBeTrue Outcome = 1 << iota
	MayBeFalse
	firstQuotient
)

// The outcomes of a remainder are its quotients, if those are all from MinQuotient
// to MaxQuotient, and otherwise MayBeTrue|MayBeFalse. The quotient of x%y is x/y,
// and that of x&y, where y+1 is a power of two, is x/(y+1) rounded down.
const (
	MinQuotient = -1
	MaxQuotient = 3
)

// Quotients returns the outcome of a remainder whose quotient is from lo to hi.
func Quotients(lo, hi int64) Outcome {
	if lo < MinQuotient || hi > MaxQuotient {
		return MayBeTrue | MayBeFalse
	}
	return firstQuotient<<(hi+1-MinQuotient) - firstQuotient<<(lo-MinQuotient)
}

// Quotients is the inverse of the function of that name.
func (o Outcome) Quotients() (lo, hi int64, ok bool) {
	set := uint8(o / firstQuotient)
	return int64(bits.TrailingZeros8(set) + MinQuotient), int64(bits.Len8(set) - 1 + MinQuotient), set != 0 && o%firstQuotient == 0
}

// Expr is one of *Var, *Const, *Len, *Unary, *Binary, *Convert and *Call.
type Expr interface{ Type() Type }

// Var is a scalar variable. Every read of one follows an assignment by the same
// work-item, unless it is an index or a parameter.
type Var struct {
	Name string
	ID   int
	T    Type
}

// Const is a constant, encoded as devices.Arg.Bits is.
type Const struct {
	T    Type
	Bits uint64
}

// Len is the length of one dimension of an array.
type Len struct {
	Array *Param
	Dim   int
}

// Unary applies -, ^ or !.
type Unary struct {
	Op token.Token
	X  Expr
}

// Binary applies a Go operator. An integer divisor is not zero and a shift
// count is not negative, since a Check comes first. Both operands of && and ||
// may be evaluated.
type Binary struct {
	T    Type
	Op   token.Token
	X, Y Expr
	// Site is above 0 for each % and & of a Kernel's Body, and is 0 in code that is made later.
	Site Site
}

// Convert changes a number's type, or makes 0 or 1 of a bool. A float saturates to an integer, with NaN as 0.
type Convert struct {
	T Type
	X Expr
}

// Call applies a library function.
type Call struct {
	T    Type
	Func *Func
	Args []Expr
	// Narrow is set if float32 stands for float64 in the function's signature.
	Narrow bool
	Site   Site // for Min and Max
}

// Type implements Expr.
func (e *Var) Type() Type { return e.T }

// Type implements Expr.
func (e *Const) Type() Type { return e.T }

// Type implements Expr.
func (*Len) Type() Type { return Int }

// Type implements Expr.
func (e *Unary) Type() Type { return e.X.Type() }

// Type implements Expr.
func (e *Binary) Type() Type { return e.T }

// Type implements Expr.
func (e *Convert) Type() Type { return e.T }

// Type implements Expr.
func (e *Call) Type() Type { return e.T }

// Not returns the negation of a bool.
func Not(e Expr) Expr {
	if negation, ok := e.(*Unary); ok {
		return negation.X
	}
	return &Unary{token.NOT, e}
}

// Ident returns a name for v that is unique in its kernel and is no keyword or
// macro in any language that we print: lower-case ASCII, then _ and a number.
func (e *Var) Ident() string {
	stem := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(e.Name))
	if stem == "" || stem[0] <= '9' {
		stem = "v" + stem
	}
	return fmt.Sprintf("%s_%d", stem, e.ID)
}
