package tandem

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate"
)

// Fill sets every element of a to value.
func Fill[T any](a *array.Array[T], value T) Step {
	if err := a.Err(); err != nil {
		return Fail(err)
	}
	if a.Len() == 0 {
		return Step{}
	}
	raw := data.Bytes([]T{value})
	var arg Arg
	switch len(raw) {
	case 1:
		arg = ScalarArg(raw[0])
	case 2:
		arg = ScalarArg(bitsOf[uint16](raw))
	case 4:
		arg = ScalarArg(bitsOf[uint32](raw))
	case 8:
		arg = ScalarArg(bitsOf[uint64](raw))
	default:
		use := data.Use{View: viewOf(a), Mode: data.Overwrite}
		return onHost(hostFill, use, use, func(dst, _ *devices.Arg) { fillRange(dst, region.Whole(dst.Shape), value) })
	}
	return builtin("fill", a.Rank(), len(raw)).Call(ArrayArg(a), arg)
}

func bitsOf[U any](raw []byte) U {
	var bits [1]U
	copy(data.Bytes(bits[:]), raw)
	return bits[0]
}

// Copy gives dst the elements of src, which has the same shape. The two may
// overlap: dst gets the values that src had before.
func Copy[T any](dst, src *array.Array[T]) Step {
	to, from := viewOf(dst), viewOf(src)
	switch {
	case to.Err != nil:
		return Fail(to.Err)
	case from.Err != nil:
		return Fail(from.Err, dst)
	case !slices.Equal(dst.Shape(), src.Shape()):
		return Fail(invalid.Errorf("cannot copy shape %v to shape %v", src.Shape(), dst.Shape()), dst)
	case to.Same(from) || to.Len() == 0:
		return Step{}
	}
	uses := []data.Use{{View: to, Mode: data.Overwrite}, {View: from}}
	whole := region.Whole(to.Shape)
	switch size := to.Datum.ElemBytes; {
	case uses[0].Conflicts(uses[1]):
		return onHost(hostCopy, uses[0], uses[1], func(dst, src *devices.Arg) {
			saved := devices.Arg{Shape: to.Shape, Stride: region.Strides(to.Shape)}
			saved.Host = data.Bytes(make([]T, to.Len()))
			copyRange[T](&saved, src, whole)
			copyRange[T](dst, &saved, whole)
		})
	case size == 1 || size == 2 || size == 4 || size == 8:
		return builtin("copy", dst.Rank(), size).Call(ArrayArg(dst), ArrayArg(src))
	default:
		return onHost(hostCopy, uses[0], uses[1], func(dst, src *devices.Arg) { copyRange[T](dst, src, whole) })
	}
}

type builtinKey struct {
	name       string
	rank, size int
}

// builtins holds what is in effect a constant, made when it is first needed.
var builtins sync.Map // of builtinKey to *Kernel

// builtin returns fill or copy for unsigned integers of the given size.
func builtin(name string, rank, size int) *Kernel {
	key := builtinKey{name, max(1, rank), size}
	k, ok := builtins.Load(key)
	if !ok {
		k, _ = builtins.LoadOrStore(key, &Kernel{name: name, load: sync.OnceValues(key.translate)})
	}
	return k.(*Kernel)
}

func (key builtinKey) translate() (*program.Kernel, error) {
	forms := [...]struct{ indices, array, get, set string }{
		1: {"i", "[]%s", "src[i]", "dst[i] = %s"},
		2: {"i, j", "array.Grid[%s]", "src.At(i, j)", "dst.Set(i, j, %s)"},
		3: {"i, j, k", "array.Cube[%s]", "src.At(i, j, k)", "dst.Set(i, j, k, %s)"},
	}
	form, elem := forms[key.rank], fmt.Sprintf("uint%d", 8*key.size)
	kind := fmt.Sprintf(form.array, elem)
	source, value := "value "+elem, "value"
	if key.name == "copy" {
		source, value = "src "+kind, form.get
	}
	text := fmt.Sprintf("package builtin\n\nimport %q\n\n//tandem:kernel\nfunc %s(%s int, dst %s, %s) { %s }\n",
		reflect.TypeFor[array.Range]().PkgPath(), key.name+"All", form.indices, kind, source, fmt.Sprintf(form.set, value))
	pkg, err := translate.Load(translate.File{Name: key.name + ".go", Text: text})
	if err != nil {
		return nil, err
	}
	code, err := pkg.Kernel(key.name + "All")
	if err != nil {
		return nil, err
	}
	loops := map[int]func(*devices.Launch) error{1: builtinLoop[uint8], 2: builtinLoop[uint16], 4: builtinLoop[uint32], 8: builtinLoop[uint64]}
	return program.GoKernel(key.name, code, loops[key.size], true), nil
}

func builtinLoop[T uint8 | uint16 | uint32 | uint64](l *devices.Launch) error {
	if dst, second := &l.Args[0], &l.Args[1]; second.Host == nil {
		fillRange(dst, region.Box(l.Range), T(second.Bits))
	} else {
		copyRange[T](dst, second, region.Box(l.Range))
	}
	return nil
}

// eachRow calls f with the first index and the length of each row of a box,
// along the last dimension in which it is longer than 1.
func eachRow(b region.Box, f func(first [region.MaxRank]int, along, n int)) {
	along, shape := region.MaxRank-1, b.Shape()
	for along > 0 && shape[along] == 1 {
		along--
	}
	starts := b.With(along, b.Lo[along], b.Lo[along]+min(1, shape[along]))
	for i := starts.Lo[0]; i < starts.Hi[0]; i++ {
		for j := starts.Lo[1]; j < starts.Hi[1]; j++ {
			for k := starts.Lo[2]; k < starts.Hi[2]; k++ {
				f([...]int{i, j, k}, along, shape[along])
			}
		}
	}
}

func elementsFrom[T any](a *devices.Arg, index [region.MaxRank]int) []T {
	l := data.Layout{Offset: a.Offset, Stride: a.Stride}
	return devices.Elements[T](a)[l.At(index):]
}

func fillRange[T any](dst *devices.Arg, b region.Box, value T) {
	eachRow(b, func(first [region.MaxRank]int, along, n int) {
		row, stride := elementsFrom[T](dst, first), dst.Stride[along]
		// Beyond a short stretch, copying what is filled beats storing singly.
		done := n
		if stride == 1 {
			done = min(n, max(1, 4096/int(unsafe.Sizeof(value))))
		}
		for i := range done {
			row[i*stride] = value
		}
		for at := done; at < n; at += done {
			copy(row[at:n], row[:done])
		}
	})
}

func copyRange[T any](dst, src *devices.Arg, b region.Box) {
	eachRow(b, func(first [region.MaxRank]int, along, n int) {
		to, from := elementsFrom[T](dst, first), elementsFrom[T](src, first)
		if dst.Stride[along] == 1 && src.Stride[along] == 1 {
			copy(to[:n], from)
			return
		}
		for i := range n {
			to[i*dst.Stride[along]] = from[i*src.Stride[along]]
		}
	})
}

// hostWork is a fill or a copy that no kernel can express.
type hostWork struct {
	dst, src In[byte] // for their uses alone, whatever the mode and the type
	run      func(dst, src *devices.Arg)
}

func hostBuiltin(name string) *Codelet[hostWork] {
	c := NewCodelet(name, func(_ context.Context, w hostWork) error {
		dst, src := w.dst.use.View.OnHost(), w.src.use.View.OnHost()
		w.run(&dst, &src)
		return nil
	})
	c.codelet.Builtin = true
	return c
}

var hostFill, hostCopy = hostBuiltin("fill"), hostBuiltin("copy")

func onHost(c *Codelet[hostWork], dst, src data.Use, run func(dst, src *devices.Arg)) Step {
	w := hostWork{run: run}
	w.dst.use, w.src.use = dst, src
	return c.Call(w)
}
