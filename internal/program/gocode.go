package program

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/cache"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// goCode is the Code of a kernel that is written in Go.
type goCode struct {
	*translate.Kernel
	loop      func(*devices.Launch) error
	builtin   bool
	operators []*data.Operator // by parameter
	extents   func() [][]translate.Extent
	tables    func() []int

	mu       sync.Mutex
	bindings cache.Map[string, *translate.Call]    // a loop may pass a new integer each round
	programs map[*devices.Program]*devices.Program // the translator's, to those with the loop
}

// GoKernel returns a translated kernel, with its generated Go loop if that is not nil.
func GoKernel(name string, code *translate.Kernel, loop func(*devices.Launch) error, builtin bool) *Kernel {
	inner := &goCode{Kernel: code, loop: serialized(loop, code.Params), builtin: builtin, extents: sync.OnceValue(code.Extents), tables: sync.OnceValue(code.IndexTables)}
	inner.programs = map[*devices.Program]*devices.Program{}
	k := &Kernel{Name: name, Rank: code.Rank, Indices: code.Indices, Hash: code.Hash + code.Types, OpenEnded: code.OpenEnded, Atomic: code.Atomic, Builtin: builtin, Code: inner}
	for _, p := range code.Params {
		k.Params = append(k.Params, Param{Name: p.Name, Kind: p.Kind, Rank: p.Rank, Read: p.Read, Written: p.Written})
		inner.operators = append(inner.operators, operatorOf(p))
	}
	return k
}

func operatorOf(p translate.Param) *data.Operator {
	if p.Reduction == nil {
		return nil
	}
	if op := Operator(p.Reduction.Name, p.Kind); op != nil && p.Reduction.Op != ir.Own {
		return op
	}
	return &data.Operator{Name: p.Reduction.Name, Identity: func(elems []byte) { data.Fill(elems, p.Identity()) }, Fold: p.Fold, RecordBytes: p.Elem.Size}
}

// Fit flattens an array that is given for a slice.
func (k *goCode) Fit(param int, a *Arg) error {
	p, v := k.Params[param], a.View
	switch {
	case v == nil && a.Kind != p.Kind:
		return fmt.Errorf("want a %v, got a %v", p.Kind, a.Kind)
	case v == nil:
		return nil
	case k.fieldsIn(param, v) > 0:
		return k.fitFields(param, a)
	case !k.builtin && !p.Elem.Holds(v.Datum.Elem):
		return fmt.Errorf("want elements of %v, got %v", p.Elem, v.Datum.Elem)
	case v.Rank == p.Rank:
		return nil
	case p.Rank == 1 && v.Contiguous():
		a.View = new(v.Reshape([]int{v.Len()}))
		return nil
	case p.Rank == 1:
		return fmt.Errorf("a view of shape %v whose elements are not adjacent cannot be a slice: make the parameter an array.Grid or an array.Cube", v.Shape[:v.Rank])
	default:
		return fmt.Errorf("want %d dimensions, got shape %v", p.Rank, v.Shape[:v.Rank])
	}
}

// fieldsIn returns how many of a view's numbers make one of a parameter's records,
// or 0 if the view holds the parameter's own elements.
func (k *goCode) fieldsIn(param int, v *data.View) int {
	p := k.Params[param]
	if k.builtin || p.Elem.T == ir.Type(p.Kind) || !sameElements(v.Datum.Elem.Kind(), p.Kind) {
		return 0
	}
	return p.Elem.Size / v.Datum.ElemBytes
}

// fitFields lets the last dimension of an array of numbers hold the fields of a
// record, which is all that an app file can declare. It must be the whole of the
// array's own, so that every memory's copy starts with a first field.
func (k *goCode) fitFields(param int, a *Arg) error {
	p, v := k.Params[param], a.View
	fields := k.fieldsIn(param, v)
	if v.Rank != p.Rank+1 || v.Shape[p.Rank] != fields || v.Stride[p.Rank] != 1 || v.Stride[p.Rank-1] != fields ||
		v.Datum.Rank < 2 || v.Datum.Shape[v.Datum.Rank-1] != fields {
		return fmt.Errorf("want elements of %v, or %d dimensions of %v whose last has the %d fields, got shape %v", p.Elem, p.Rank+1, p.Kind, fields, v.Shape[:v.Rank])
	}
	return nil
}

func (k *goCode) Bind(c *Call, serial bool) Analysis {
	binding := translate.Binding{Over: c.Over, Args: make([]translate.Arg, len(c.Args)), Serial: serial, Exact: serial}
	var crossing [][2]int // pairs of views that overlap without being the same
	for i, a := range c.Args {
		arg := translate.Arg{Bits: a.Bits, Same: i, Trusted: c.Trusted != nil && c.Trusted[i]}
		if c.values != nil {
			arg.Values = c.values[i]
		}
		if v := a.View; v != nil {
			arg.Shape, arg.Strided = v.Shape, v.Stride[v.Rank-1] != 1
			rank := v.Rank
			if k.fieldsIn(i, v) > 0 {
				rank--
				arg.Shape[rank] = 1
			}
			arg.Padded = rank > 1 && v.Stride[rank-2] != v.Shape[rank-1]*v.Stride[rank-1]
			if f := v.Datum.Format; f.OfNumbers() && k.fieldsIn(i, v) == 0 {
				arg.Strided = true
			} else {
				arg.Columns = f != nil && f.ToDevice == nil && !k.builtin
			}
			for j, other := range slices.Backward(c.Args[:i]) {
				if other.View == nil || other.View.Datum != v.Datum {
					continue
				}
				same := other.View.Same(v) && other.View.Rank == v.Rank && reflect.DeepEqual(k.Params[i].Elem, k.Params[j].Elem)
				if same {
					arg.Same = j
				}
				if other.View.Box.Overlaps(v.Box) && (k.Params[i].Written || k.Params[j].Written) {
					arg.Aliased, binding.Args[j].Aliased = true, true
					if !same && (k.Params[i].Written && !arg.Trusted || k.Params[j].Written && !binding.Args[j].Trusted) {
						crossing = append(crossing, [2]int{j, i})
					}
				}
			}
		}
		binding.Args[i] = arg
	}
	var a Analysis
	parts := goParts{kernel: k, args: c.Args}
	parts.code, a.Program = k.bind(binding)
	a.Unsplittable = parts.code.Dependence()
	for _, pair := range crossing {
		if a.Unsplittable == "" && parts.Use(pair[0], c.Over).Conflicts(parts.Use(pair[1], c.Over)) {
			a.Unsplittable = fmt.Sprintf("%s and %s overlap, and one is written", k.Params[pair[0]].Name, k.Params[pair[1]].Name)
			binding.Serial = true
			parts.code, a.Program = k.bind(binding)
		}
	}
	a.InOrder, a.Parts = serial || a.Unsplittable != "", parts
	return a
}

type goParts struct {
	kernel *goCode
	code   *translate.Call
	args   []Arg
}

func (p goParts) Work(part region.Box) float64 { return p.code.Work(part) }

func (p goParts) Complete(l *devices.Launch) {
	p.code.Complete(l)
	for i, a := range p.args {
		if a.View == nil {
			continue
		}
		if p.code.Logged(i) && !p.code.Copied(i) {
			l.Args[i].Bits = assumedOthers
		}
		if fields, arg := p.kernel.fieldsIn(i, a.View), &l.Args[i]; fields > 0 && arg.Records == 0 {
			arg.Offset, arg.Stride[0], arg.Stride[1] = arg.Offset/fields, arg.Stride[0]/fields, arg.Stride[1]/fields
		}
	}
}

func (p goParts) Use(param int, part region.Box) data.Use {
	v := p.args[param].View
	if p.code.Copied(param) {
		return Reduction(v, p.kernel.operators[param])
	}
	a := p.code.Access(param, part)
	if fields := p.kernel.fieldsIn(param, v); fields > 0 {
		for _, set := range []*region.Set{&a.Read, &a.Write, &a.Overwrite} {
			*set = slices.Clone(*set)
			for i, b := range *set {
				(*set)[i] = b.With(v.Rank-1, 0, fields)
			}
		}
	}
	return data.Use{View: v, Part: data.NewPart(v, a.Read, a.Write, a.Overwrite)}
}

// bind returns the analysis of a call, which calls with equal bindings share.
func (k *goCode) bind(b translate.Binding) (*translate.Call, *devices.Program) {
	key := k.key(b)
	k.mu.Lock()
	defer k.mu.Unlock()
	c, known := k.bindings.Get(string(key))
	if !known {
		c = k.Kernel.Bind(b)
		k.bindings.Put(string(key), c)
	}
	bare := c.Program()
	if k.programs[bare] == nil {
		p := *bare
		if k.loop != nil {
			p.Loop = k.loop
		}
		if k.builtin {
			p.Variants = nil
			p.Source = func(d devices.Dialect) string {
				if d == devices.C {
					return ""
				}
				return bare.Source(d)
			}
		}
		k.programs[bare] = &p
	}
	return c, k.programs[bare]
}

func (k *goCode) key(b translate.Binding) []byte {
	key := make([]byte, 0, 128)
	add := func(numbers ...int) {
		for _, n := range numbers {
			key = binary.AppendVarint(key, int64(n))
		}
	}
	bit := func(set bool) int {
		if set {
			return 1
		}
		return 0
	}
	add(b.Over.Hi[0], b.Over.Hi[1], b.Over.Hi[2], bit(b.Serial), bit(b.Exact))
	for i, a := range b.Args {
		switch p := k.Params[i]; {
		case p.Rank > 0:
			add(a.Shape[0], a.Shape[1], a.Shape[2], a.Same, bit(a.Strided), bit(a.Padded), bit(a.Columns), bit(a.Aliased), bit(a.Trusted), bit(a.Values != nil))
			if a.Values != nil {
				key = binary.AppendVarint(binary.AppendVarint(key, a.Values[0]), a.Values[1])
			}
		case p.Constant || p.Kind != reflect.Float32 && p.Kind != reflect.Float64:
			key = binary.AppendUvarint(key, a.Bits)
		}
	}
	return key
}
