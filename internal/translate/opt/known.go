package opt

import "github.com/tandemrt/tandem/internal/translate/ir"

// known holds, for some variables, the constant or the other variable that they equal.
// It keeps a log to undo its changes, so that a branch costs only what it assigns.
type known struct {
	facts    facts
	log      []change
	versions int
}

type facts map[*ir.Var]fact

// fact describes a variable's last assignment.
type fact struct {
	value   ir.Expr // or nil
	version int     // differs for each assignment
	// sourceVersion is that of the variable that was copied. Once that one is
	// assigned again, the fact no longer holds.
	sourceVersion int
}

type change struct {
	variable *ir.Var
	old      fact
}

func (k *known) put(v *ir.Var, f fact) {
	k.log, k.facts[v] = append(k.log, change{v, k.facts[v]}), f
}

// assign notes that v gets a value, which is nil if it is unknown.
func (k *known) assign(v *ir.Var, value ir.Expr) {
	k.versions++
	f := fact{version: k.versions}
	switch value := value.(type) {
	case *ir.Const, *ir.Len:
		f.value = value
	case *ir.Var:
		f.value, f.sourceVersion = value, k.facts[value].version
	}
	k.put(v, f)
}

func (k *known) forget(changed ir.VarSet) {
	for v := range changed {
		k.assign(v, nil)
	}
}

// lookup returns what v would equal after some changes, or nil.
func (k *known) lookup(v *ir.Var, changes facts) ir.Expr {
	latest := func(v *ir.Var) fact {
		if f, ok := changes[v]; ok {
			return f
		}
		return k.facts[v]
	}
	f := latest(v)
	if source, ok := f.value.(*ir.Var); ok && latest(source).version != f.sourceVersion {
		return nil
	}
	return f.value
}

// try undoes what run changes, and returns those changes.
func (k *known) try(run func()) facts {
	start, changes := len(k.log), facts{}
	run()
	for len(k.log) > start {
		c := k.log[len(k.log)-1]
		if _, ok := changes[c.variable]; !ok {
			changes[c.variable] = k.facts[c.variable]
		}
		k.log, k.facts[c.variable] = k.log[:len(k.log)-1], c.old
	}
	return changes
}

func (k *known) apply(changes facts) {
	for v, f := range changes {
		k.put(v, f)
	}
}

// merge keeps what holds after either of two sets of changes.
func (k *known) merge(one, other facts) {
	agreed := map[*ir.Var]ir.Expr{}
	for _, changes := range []facts{one, other} {
		for v := range changes {
			if agreed[v] = k.lookup(v, one); !ir.Equal(agreed[v], k.lookup(v, other)) {
				agreed[v] = nil
			}
		}
	}
	for v := range agreed {
		k.assign(v, nil)
	}
	for v, value := range agreed { // after all have their new versions
		source, _ := value.(*ir.Var)
		k.facts[v] = fact{value, k.facts[v].version, k.facts[source].version}
	}
}

// value folds e. An operand that must fault stays a variable: Go would refuse to
// compile the constant, and C would be free to do anything.
func (k *known) value(e ir.Expr) ir.Expr {
	switch e := e.(type) {
	case *ir.Var:
		if value := k.lookup(e, nil); value != nil {
			return value
		}
	case *ir.Convert:
		return ir.As(e.T, k.value(e.X))
	case *ir.Binary:
		y := k.value(e.Y)
		if c, ok := y.(*ir.Const); ok && ir.Undefined(e.Op, c) {
			y = e.Y
		}
		return ir.Apply(k.value(e.X), e.Op, y)
	}
	return ir.Fold(ir.MapChildren(e, k.value))
}
