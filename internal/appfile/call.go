package appfile

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/suggest"
)

// call is a call of a kernel, of a routine, of fill or of copy.
type call struct {
	place
	source string
	args   []argument
	invoke func([]operand) (tandem.Step, error)

	over, group, priority numbers
	device                string
	// foreign is set for OpenCL C and CUDA C, and routine for a step that is built in Go.
	foreign, routine bool
	// accurateSum is set for a routine whose error in float32 does not grow with the length of its sum.
	accurateSum bool
}

// argument is a view or a number.
type argument struct {
	view   *expr.View
	number *number
}

// operand is the value of an argument.
type operand struct {
	buffer buffer
	value  expr.Value
}

func (a *App) compileCall(scope *expr.Scope, fields map[string]*node) (statement, error) {
	n := fields["call"]
	if key, rest, ok := strings.Cut(n.Text, ":"); ok && expr.IsName(key) {
		if strings.HasPrefix(rest, " ") {
			return nil, n.Errorf("only a call goes in quotes; write this step without them: %s", n.Text)
		}
		return nil, n.Errorf("YAML needs a space after the colon: %s", strings.Replace(n.Text, ":", ": ", 1))
	}
	syntax, err := syntaxOf(n)
	if err != nil {
		return nil, err
	}
	name, args := syntax.Call()
	c := &call{place: n.Place, source: syntax.String()}
	k, declared := a.kernels[name]
	routine, isRoutine := a.routines[name]
	c.foreign, c.routine = k.foreign, isRoutine && !declared
	c.accurateSum = c.routine && name == "dot"
	switch {
	case name == "":
		err = n.Errorf("%s is not a call; write a kernel's name and its arguments, as in saxpy(y, x, 2)", syntax)
	case declared:
		if k.sketch && a.sketch == nil {
			a.sketch = n.Errorf("kernel %s is a sketch, which can be planned but not run; give it a source with go: or opencl:", name)
		}
		err = c.compileOnMatrices(a, scope, k, args)
	case name == "fill":
		if err = c.compileFill(scope, args); err == nil {
			err = c.checkWritable(a, scope, args[0])
		}
	case name == "copy":
		if err = c.compileCopy(a, scope, args); err == nil {
			err = c.checkWritable(a, scope, args[0])
		}
	case name == "spmv" || name == "spmm":
		err = c.compileProduct(a, scope, name, args)
	case isRoutine:
		err = c.compileRoutine(a, scope, routine, args)
	case name == "swap" || name == "sync":
		err = n.Errorf("%s is not a kernel; write %[1]s: [a, b]", name)
	default:
		known := slices.AppendSeq([]string{"fill", "copy", "spmv", "spmm"}, maps.Keys(a.kernels))
		err = n.Wrap(suggest.Unknown("kernel", name, slices.AppendSeq(known, maps.Keys(a.routines))))
	}
	if err != nil {
		return nil, err
	}
	return c, c.compileOptions(a, scope, fields)
}

func (c *call) compileOptions(a *App, scope *expr.Scope, fields map[string]*node) error {
	var err error
	if c.over, err = compileNumbers(scope, fields["over"]); err != nil {
		return err
	}
	if c.group, err = compileNumbers(scope, fields["group"]); err != nil {
		return err
	}
	if n := fields["priority"]; n != nil {
		priority, err := compileNumber(scope, n)
		if err != nil {
			return err
		}
		c.priority = numbers{priority}
	}
	if n := fields["on"]; n != nil {
		if c.device, err = n.Scalar("a device such as cpu or opencl:0"); err != nil {
			return err
		}
		c.device = strings.ToLower(c.device)
		a.placed = append(a.placed, n)
	}
	return nil
}

func (c *call) addView(scope *expr.Scope, syntax *expr.Syntax) (*expr.View, error) {
	if name, _ := syntax.Call(); name == "local" {
		return nil, c.Errorf("%s stands for local memory, where an array is needed", syntax)
	}
	view, err := scope.View(syntax)
	c.args = append(c.args, argument{view: view})
	return view, c.Wrap(err)
}

func (c *call) addNumber(scope *expr.Scope, syntax *expr.Syntax) error {
	n, err := compileSyntax(scope, syntax, c.place)
	c.args = append(c.args, argument{number: n})
	return err
}

func (c *call) checkCount(args []*expr.Syntax, name string, params ...string) error {
	if len(args) != len(params) {
		return c.Errorf("%s has %d arguments, but must match %s(%s)", c.source, len(args), name, strings.Join(params, ", "))
	}
	return nil
}

func (c *call) compileKernel(a *App, scope *expr.Scope, k kernel, args []*expr.Syntax) error {
	params := k.Params()
	names := make([]string, len(params))
	for i, p := range params {
		names[i] = p.Name
	}
	if err := c.checkCount(args, k.Name(), names...); err != nil {
		return err
	}
	if k.foreign {
		return c.compileForeign(scope, k, args)
	}
	if k.Kernel = k.For(a.arrayKinds(scope, params, args)...); k.Err() != nil {
		return c.Wrap(k.Err())
	}
	params = k.Params()
	for i, p := range params {
		if p.Rank == 0 && !k.sketch {
			if scalarArgs[p.Kind] == nil {
				return c.Errorf("parameter %s of %s is a %v, which an app file cannot give", p.Name, k.Name(), p.Kind)
			}
			if err := c.addNumber(scope, args[i]); err != nil {
				return err
			}
			continue
		}
		view, err := c.addView(scope, args[i])
		if err != nil {
			return err
		}
		// An int64 will do for an int.
		wanted := cmp.Or(map[reflect.Kind]reflect.Kind{reflect.Int: reflect.Int64, reflect.Uint: reflect.Uint64}[p.Kind], p.Kind)
		if kind := a.arrays[view.Array()].elem.kind; !k.sketch && kind != wanted && kind != p.Kind {
			return c.Errorf("%s holds %v, but parameter %s of %s needs %v", args[i], kind, p.Name, k.Name(), p.Kind)
		}
		if p.Rank > 1 && view.Rank() < p.Rank { // a slice takes any rank, and a record's fields one more
			return c.Errorf("%s has rank %d, but parameter %s of %s needs rank %d", args[i], view.Rank(), p.Name, k.Name(), p.Rank)
		}
	}
	c.invoke = func(operands []operand) (tandem.Step, error) {
		args := make([]tandem.Arg, len(operands))
		for i, o := range operands {
			var err error
			if o.buffer != nil {
				args[i] = tandem.ArrayArg(o.buffer.array())
			} else if args[i], err = scalarArgs[params[i].Kind](o.value); err != nil {
				return tandem.Seq(), fmt.Errorf("parameter %s: %w", params[i].Name, err)
			}
		}
		return k.Call(args...), nil
	}
	return nil
}

// arrayKinds returns the kinds of the arguments that are arrays, which choose a generic kernel's types.
func (a *App) arrayKinds(scope *expr.Scope, params []tandem.Param, args []*expr.Syntax) []reflect.Kind {
	kinds := make([]reflect.Kind, len(params))
	for i, p := range params {
		if view, err := scope.View(args[i]); p.Rank > 0 && err == nil {
			kinds[i] = a.arrays[view.Array()].elem.kind
		}
	}
	return kinds
}

func (c *call) compileFill(scope *expr.Scope, args []*expr.Syntax) error {
	if err := c.checkCount(args, "fill", "x", "value"); err != nil {
		return err
	}
	if _, err := c.addView(scope, args[0]); err != nil {
		return err
	}
	c.invoke = func(o []operand) (tandem.Step, error) { return o[0].buffer.fill(o[1].value) }
	return c.addNumber(scope, args[1])
}

func (c *call) compileCopy(a *App, scope *expr.Scope, args []*expr.Syntax) error {
	if err := c.checkCount(args, "copy", "dst", "src"); err != nil {
		return err
	}
	var arrays [2]*declaration
	for i, arg := range args {
		view, err := c.addView(scope, arg)
		if err != nil {
			return err
		}
		arrays[i] = a.arrays[view.Array()]
	}
	if arrays[0].elem.kind != arrays[1].elem.kind {
		return c.Errorf("copy needs one type, but %v and %v", arrays[0], arrays[1])
	}
	c.invoke = func(o []operand) (tandem.Step, error) { return o[0].buffer.copyFrom(o[1].buffer), nil }
	return nil
}

func (*call) effect() effect { return effect{} }

func (c *call) readsElements() bool {
	return c.over.readElements() || c.group.readElements() || c.priority.readElements() ||
		slices.ContainsFunc(c.args, func(a argument) bool {
			return a.view != nil && a.view.ReadsElements() || a.number != nil && a.number.ReadsElements()
		})
}

func (c *call) step(f frame) tandem.Step {
	if c.readsElements() {
		return f.later(c.build, false)
	}
	return f.now(c.build)
}

func (c *call) check(f frame, budget *int) error {
	*budget--
	return f.try(func(env *expr.Env) error {
		_, err := c.build(f, env)
		return err
	})
}

func (c *call) build(f frame, env *expr.Env) (tandem.Step, error) {
	operands := make([]operand, len(c.args))
	for i, arg := range c.args {
		var err error
		if operands[i], err = arg.eval(f, env); err != nil {
			return tandem.Seq(), c.Wrap(err)
		}
	}
	step, err := c.invoke(operands)
	if err != nil {
		return step, c.Errorf("%s: %w", c.source, err)
	}
	if step, err = c.withOptions(step, env); err != nil {
		return step, err
	}
	if r := f.app.reference; r != nil && step.Err() == nil {
		step = r.step(c, step, operands)
	} else if c.device != "" {
		step = step.On(c.device)
	}
	return step, c.Wrap(step.Err())
}

func (a argument) eval(f frame, env *expr.Env) (operand, error) {
	if a.view == nil {
		v, err := a.number.Eval(env)
		return operand{value: v}, err
	}
	part, err := a.view.Eval(env)
	if err != nil {
		return operand{}, err
	}
	return operand{buffer: f.buffer(part)}, nil
}

func (c *call) withOptions(step tandem.Step, env *expr.Env) (tandem.Step, error) {
	for _, option := range []struct {
		list    numbers
		what    string
		minimum int
		apply   func(tandem.Step, ...int) tandem.Step
	}{
		{c.over, "a length of over", 0, tandem.Step.Over},
		{c.group, "a length of group", 1, tandem.Step.Group},
		{c.priority, "the priority", math.MinInt, func(s tandem.Step, p ...int) tandem.Step { return s.Priority(p[0]) }},
	} {
		if option.list == nil {
			continue
		}
		values, err := option.list.ints(env, option.what, option.minimum)
		if err != nil {
			return step, err
		}
		step = option.apply(step, values...)
	}
	return step, nil
}
