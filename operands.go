package tandem

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/run"
	"github.com/tandemrt/tandem/taskrt"
)

type (
	// In is an array that a codelet only reads.
	In[T any] struct{ operand[T] }
	// Out is an array of which a codelet sets every element before it reads it.
	Out[T any] struct{ operand[T] }
	// InOut is an array that a codelet may read and change.
	InOut[T any] struct{ operand[T] }
)

// operand has the layout of a data.Use, so that a run of them in a codelet's
// arguments is the task's list of uses as it stands.
type operand[T any] struct{ use data.Use }

func (operand[T]) elem() reflect.Type { return reflect.TypeFor[T]() }

var operandTypes = run.Operands{Package: reflect.TypeFor[Step]().PkgPath(), Elem: func(t reflect.Type) reflect.Type {
	if o, ok := reflect.Zero(t).Interface().(interface{ elem() reflect.Type }); ok {
		return o.elem()
	}
	return nil
}}

func operandOf[T any](a *array.Array[T], mode data.Mode) operand[T] {
	if a == nil || data.ViewOf(a).Datum == nil {
		return operand[T]{data.Use{View: viewOf(a), Mode: mode}}
	}
	return operand[T]{data.Use{View: data.ViewOf(a), Mode: mode}}
}

// Read passes an array to be read. The task follows its earlier writers.
func Read[T any](a *array.Array[T]) In[T] { return In[T]{operandOf(a, data.Read)} }

// Write passes an array to be read and changed. The task follows all its earlier uses.
func Write[T any](a *array.Array[T]) InOut[T] { return InOut[T]{operandOf(a, data.Write)} }

// Overwrite is Write for an array whose old elements need not travel.
func Overwrite[T any](a *array.Array[T]) Out[T] { return Out[T]{operandOf(a, data.Overwrite)} }

// Commute is Write for tasks whose changes give the same result in any order.
// Those that follow one another take turns, each as soon as its other arguments
// are ready.
func Commute[T any](a *array.Array[T]) InOut[T] { return InOut[T]{operandOf(a, data.Commute)} }

// Reduce passes, in a's stead, a private array into which the codelet folds its
// contribution by op, so that such tasks can run at once. A private array starts
// at the identity and may serve several tasks. Before a is next used in another
// way, they are folded, as a tree, into its old value. The order of the folds
// varies, and so may the rounding of floating-point results.
func Reduce[T any](a *array.Array[T], op *Operator[T]) InOut[T] {
	o := operandOf(a, data.Reduce)
	if op == nil {
		o.use.View = &data.View{Err: errNoOperator}
	} else {
		o.use.Part = &op.part
	}
	return InOut[T]{o}
}

// Scratch passes an array that is the task's alone while it runs, on whichever
// device that is. Its elements start undefined.
func Scratch[T any](shape ...int) Out[T] {
	o := operandOf(array.New[T](shape...), data.Scratch)
	if v := o.use.View; v.Err == nil {
		v.Err = v.Datum.CheckSize()
	}
	return Out[T]{o}
}

// Each passes several arrays in one way, for an argument that is a slice, as in
// Each(tandem.Read, blocks).
func Each[T any, O In[T] | Out[T] | InOut[T]](pass func(*array.Array[T]) O, arrays []*array.Array[T]) []O {
	operands := make([]O, len(arrays))
	for i, a := range arrays {
		operands[i] = pass(a)
	}
	return operands
}

// Operator is how a reduction combines elements. Tasks share a reduction only if
// they name the same *Operator.
type Operator[T any] struct{ part data.Part }

// NewOperator returns an operator. fold must be associative and commutative, and
// leave a value as it is when the other is the identity.
func NewOperator[T any](name string, identity T, fold func(a, b T) T) *Operator[T] {
	return &Operator[T]{data.Part{Operator: data.NewOperator(run.DefineKind(name), identity, fold)}}
}

// Shape returns the length of each dimension.
func (o operand[T]) Shape() []int { return slices.Clone(o.use.View.Shape[:o.use.View.Rank]) }

// Len returns the number of elements.
func (o operand[T]) Len() int { return o.use.View.Len() }

// Array returns the array, for a kernel or a child task to use.
func (o operand[T]) Array() *array.Array[T] {
	a := new(array.Array[T])
	*data.ViewOf(a) = o.use.View.Clone()
	return a
}

// Elements returns the elements, in row-major order, to a codelet that runs in
// Go, for as long as it runs. They must be adjacent in memory: the task fails if
// they are not.
func (o operand[T]) Elements() []T {
	v := o.use.View
	if !v.Contiguous() {
		panic(fmt.Errorf("the elements of a view of shape %v are not adjacent: use Grid or Strided", o.Shape()))
	}
	elems, _ := o.Strided()
	return elems
}

// Grid is Elements for a matrix, or for a vector as a column, whose rows need not be adjacent.
func (o operand[T]) Grid() array.Grid[T] {
	v := o.use.View
	if v.Rank > 2 || v.Shape[1] > 1 && v.Stride[1] != 1 {
		panic(fmt.Errorf("a view of shape %v is not a matrix with adjacent columns: use Strided", o.Shape()))
	}
	elems, stride := o.Strided()
	return array.NewGrid(elems, v.Shape[0], v.Shape[1], stride[0])
}

// Strided is Elements for any view: element (i, j, k) is
// elems[i*stride[0]+j*stride[1]+k*stride[2]]. What lies between is not the task's.
func (o operand[T]) Strided() (elems []T, stride [3]int) {
	v := o.use.View
	if v.Len() == 0 {
		return nil, v.Stride
	}
	at := v.OnHost()
	end := (&data.Layout{Offset: at.Offset, Stride: at.Stride}).At([...]int{v.Shape[0] - 1, v.Shape[1] - 1, v.Shape[2] - 1}) + 1
	return data.Elements[T](at.Host)[at.Offset:end:end], at.Stride
}

// OnDevice returns where the elements are on the device that runs the task whose
// context ctx is. It is for implementations that were added by WithDevice.
func (o operand[T]) OnDevice(ctx context.Context) (devices.Arg, error) {
	a := taskrt.Running(ctx)
	if a == nil {
		return devices.Arg{}, errNotRunning
	}
	return locateElements(a, o.use)
}
