package ir

import (
	"go/token"
	"math"
	"slices"

	"github.com/tandemrt/tandem/devices"
)

// Stmt is one of *Assign, *Load, *Store, *Update, *Check, *If, *Count, *Loop,
// *Block and *Exit or, in code that is about to be printed, *Fault and *Barrier.
type Stmt interface{ stmt() }

// Assign gives a variable a value.
type Assign struct {
	Var   *Var
	Value Expr
}

// Element names an element of an array, or a part of one. Checks that its indices
// are in range come before its use.
type Element struct {
	Array *Param
	Index []Expr // of type Int
	// Path leads into the element: by the constant number of a field, or by an
	// index of a fixed array.
	Path []Expr
	Text string // for messages, such as "x[i - 1]"
}

// At returns an element of a declared array.
func (p *Param) At(index Expr) Element { return Element{Array: p, Index: []Expr{index}, Text: p.Name} }

// Layout returns the layout of what e names.
func (e Element) Layout() *Layout {
	l := e.Array.Elem
	for _, step := range e.Path {
		l = l.Part(step)
	}
	return l
}

// Into returns a part of e.
func (e Element) Into(steps ...Expr) Element {
	e.Path = slices.Concat(e.Path, steps)
	return e
}

// Operands returns the indices and the path.
func (e Element) Operands() []Expr { return slices.Concat(e.Index, e.Path) }

// Selectors returns the path as Go and C write it after an element.
func (e Element) Selectors(index func(Expr) string) (text string) {
	layout := e.Array.Elem
	for _, step := range e.Path {
		if layout.T == Fixed {
			text += "[" + index(step) + "]"
		} else {
			text += "." + layout.Fields[step.(*Const).Bits].Ident()
		}
		layout = layout.Part(step)
	}
	return text
}

// Load reads a scalar.
type Load struct {
	Var *Var
	Element
}

// Store writes a scalar.
type Store struct {
	Element
	Value Expr
	// Completes is set on the last of a run of stores that set all of an element.
	Completes bool
}

// Op is what an Update does.
type Op int

// The updates. All but Get take one value, except as noted.
const (
	Add Op = iota
	Minimum
	Maximum
	And
	Or
	Swap
	CompareSwap // stores the second value if the element has the bits of the first
	Get
	Own // applies the array's Reduction to a whole element, with a value for each leaf
)

// Update changes an element in one step, which other work-items may take too.
type Update struct {
	Element
	Op     Op
	Values []Expr
	Old    *Var // if not nil, it gets what the element held
}

// Combine returns what an element that holds x holds after an update by y.
// op is at most Swap.
func (op Op) Combine(x, y Expr) Expr {
	switch op {
	case Minimum:
		return &Call{T: x.Type(), Func: Min, Args: []Expr{x, y}, Site: NoSite}
	case Maximum:
		return &Call{T: x.Type(), Func: Max, Args: []Expr{x, y}, Site: NoSite}
	case Swap:
		return y
	}
	return Apply(x, map[Op]token.Token{Add: token.ADD, And: token.AND, Or: token.OR}[op], y)
}

// Identity returns the value that op combines with every other to leave it as it is, the zeros
// of floats included. op is at most Or.
func (op Op) Identity(t Type) *Const {
	if t.IsFloat() {
		return FloatConst(t, map[Op]float64{Add: math.Copysign(0, -1), Minimum: math.Inf(1), Maximum: math.Inf(-1)}[op])
	}
	lowest, highest := t.Limits()
	return Wrap(t, map[Op]uint64{And: math.MaxUint64, Minimum: highest, Maximum: uint64(lowest)}[op])
}

// Requirement is what a Check asks of its value.
type Requirement int

// The requirements.
const (
	InRange     Requirement = iota // of an index: 0 <= Value < Limit
	UpTo                           // of a slice's bound: 0 <= Value <= Limit
	InRegion                       // of an index, by an annotation: From <= Value < Limit
	NotZero                        // of a divisor
	NotNegative                    // of a shift count
)

// Check stops the work-item with a fault where Go would panic.
type Check struct {
	Site        Site
	Value       Expr
	Want        Requirement
	From, Limit Expr // Limit is not negative, except in a region
	// Of is the dimension of a parameter that Value indexes, or nil.
	Of *Len
}

// Fails returns the condition under which the work-item stops.
func (c *Check) Fails() Expr {
	switch c.Want {
	case InRange:
		return Apply(As(Uint, c.Value), token.GEQ, As(Uint, c.Limit))
	case UpTo:
		return Apply(As(Uint, c.Value), token.GTR, As(Uint, c.Limit))
	case InRegion:
		return Apply(Apply(c.Value, token.LSS, c.From), token.LOR, Apply(c.Value, token.GEQ, c.Limit))
	case NotZero:
		return Apply(c.Value, token.EQL, &Const{T: c.Value.Type()})
	default:
		return Apply(c.Value, token.LSS, &Const{T: c.Value.Type()})
	}
}

// Fault returns what a failure records.
func (c *Check) Fault() *Fault {
	record := func(cause devices.Cause, param int, dim, index Expr) *Fault {
		return &Fault{[...]Expr{IntConst(int(cause)), IntConst(param), dim, index}}
	}
	switch zero := IntConst(0); {
	case c.Want == NotZero:
		return record(devices.DivideByZero, 0, zero, zero)
	case c.Want == NotNegative:
		return record(devices.NegativeShift, 0, zero, zero)
	case c.Want == UpTo:
		return record(devices.SliceOutOfRange, 0, c.Limit, c.Value)
	case c.Want == InRegion:
		return record(devices.OutsideRegion, c.Of.Array.Position, IntConst(c.Of.Dim), c.Value)
	case c.Of == nil:
		return record(devices.LocalIndexOutOfRange, 0, c.Limit, c.Value)
	default:
		return record(devices.IndexOutOfRange, c.Of.Array.Position, IntConst(c.Of.Dim), c.Value)
	}
}

// Fault records the fields of a devices.Fault, and goes on.
type Fault struct{ Record [devices.FaultWords]Expr }

// Barrier waits for all the threads of a work-group, and for their stores.
type Barrier struct {
	Global bool // those to the kernel's parameters too
}

// If runs one of two lists.
type If struct {
	Site       Site
	Cond       Expr
	Then, Else []Stmt
}

// Count is the loop
//
//	for Var = From; Var Op Limit; Var += Step
//
// where Op is < or <=, or the same with -= where it is > or >=. Var is an
// integer and may wrap. Body changes none of Var, Limit and Step.
type Count struct {
	Var               *Var
	Op                token.Token
	From, Limit, Step Expr
	Body              []Stmt
	Role              Role
	Trips             Trips
	// Partials, in a loop whose Role is Lanes, are the variables to which all rounds contribute.
	Partials []Partial
	// Aligned, in a loop whose Role is Overlapping, is nil or an element that moves along
	// with the counter, and at which vectors should be aligned.
	Aligned *Element
}

// Trips tells how many rounds a loop has. The zero value knows nothing.
type Trips struct {
	Min, Max int // Max is 0 if there is no bound
	// Typical only guides choices, and is 0 if there is no guess.
	Typical int
}

// Partial is a variable that is only combined with values, by Add, Minimum, Maximum, And or
// Or, in any order.
type Partial struct {
	Var *Var
	Op  Op
}

// Role tells what is special about a counted loop.
type Role int

// The roles. Those from Items to Transposing count up by 1.
const (
	Plain Role = iota
	// Items goes over one side of a work-group. Those of the further sides are its
	// whole body, and no Exit leaves them.
	Items
	// Clearing sets a declared array to zero, by one Store. In code that is about to be
	// printed, it sets some to any constants.
	Clearing
	// Lanes has rounds that may run as one vector. What it assigns is its own.
	Lanes
	// InTurn goes over lanes or items one at a time, where vectors were ruled out.
	InTurn
	// Transposing has an inner loop, in which one Load and one Store transpose a declared
	// array of numbers with 32 or 64 bits into another.
	Transposing
	// Sets goes over sets of lanes. If its Step is a variable, the body sets that.
	Sets
	// Overlapping is Sets whose last set ends at Limit, and so repeats some of the one
	// before. Its Step is a constant, and at most Limit - From.
	Overlapping
	// Differences counts from 0 to a multiple of 8. It has two Loads of adjacent bytes, and an
	// Assign that adds the magnitude of their difference to an integer.
	Differences
)

// Range returns the loop of v from 0 up to limit.
func Range(v *Var, limit Expr, role Role, body ...Stmt) *Count {
	return &Count{Var: v, Op: token.LSS, From: &Const{T: v.T}, Limit: limit, Step: &Const{v.T, 1}, Body: body, Role: role}
}

// Nest returns the counters of a loop over Items, and the code of one item.
func (s *Count) Nest() (counters []*Var, body []Stmt) {
	if len(s.Body) == 1 {
		if inner, ok := s.Body[0].(*Count); ok && inner.Role == Items {
			counters, body = inner.Nest()
			return append([]*Var{s.Var}, counters...), body
		}
	}
	return []*Var{s.Var}, s.Body
}

// Down reports whether the loop subtracts its step.
func (s *Count) Down() bool { return s.Op == token.GTR || s.Op == token.GEQ }

// Advance returns the operator that applies the step.
func (s *Count) Advance() token.Token {
	if s.Down() {
		return token.SUB
	}
	return token.ADD
}

// Test returns the condition under which the body runs.
func (s *Count) Test() Expr { return Apply(s.Var, s.Op, s.Limit) }

// Next returns the counter's value in the next round.
func (s *Count) Next() Expr { return Apply(s.Var, s.Advance(), s.Step) }

// Strict reports whether the loop stops short of its limit.
func (s *Count) Strict() bool { return s.Op == token.LSS || s.Op == token.GTR }

// These occur only in code that is about to be printed as C.
var (
	// Select yields its first operand if the third holds, and else the second.
	Select = &Func{Name: "select", Cost: 1}
	// Abs is the magnitude of a signed integer. The least one stays as it is.
	Abs = &Func{Name: "abs", Cost: 1}
	// Blend is Select of floats, in a form that no compiler turns into a branch.
	Blend = &Func{Name: "blend", Cost: 1}
)

// When returns a branch that inference does not follow.
func When(cond Expr, then ...Stmt) *If { return &If{Site: NoSite, Cond: cond, Then: then} }

// Loop repeats its body until an Exit.
type Loop struct{ Body []Stmt }

// Label identifies a block.
type Label int

// Stop is the label of no block. To leave by it is to give up after a Fault.
const Stop Label = -1

// Block is a list that an Exit may leave.
type Block struct {
	Label Label
	Body  []Stmt
}

// Exit jumps to the end of an enclosing block. It stands for break, continue
// and return.
type Exit struct{ Label Label }

func (*Assign) stmt()  {}
func (*Load) stmt()    {}
func (*Store) stmt()   {}
func (*Check) stmt()   {}
func (*If) stmt()      {}
func (*Count) stmt()   {}
func (*Loop) stmt()    {}
func (*Block) stmt()   {}
func (*Exit) stmt()    {}
func (*Update) stmt()  {}
func (*Fault) stmt()   {}
func (*Barrier) stmt() {}
