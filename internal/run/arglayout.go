package run

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/tandemrt/tandem/internal/data"
)

// Operands recognises the types by which a codelet's arguments hold arrays. Each has the layout of a data.Use.
type Operands struct {
	// Package declares them. Its other types are not looked into.
	Package string
	// Elem returns the type of an operand's elements, or nil for any other type of that package.
	Elem func(reflect.Type) reflect.Type
}

func (o Operands) elem(t reflect.Type) reflect.Type {
	if t.PkgPath() != o.Package {
		return nil
	}
	return o.Elem(t)
}

func (o Operands) within(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] || t.PkgPath() == o.Package {
		return o.elem(t) != nil
	}
	switch seen[t] = true; t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return o.within(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if o.within(field.Type, seen) {
				return true
			}
		}
	}
	return false
}

// argLayout says where the operands are in a codelet's arguments.
type argLayout struct {
	// direct holds the offsets of operands, and lists those of slices of them.
	direct, lists []uintptr
	// These have the types of their elements.
	directElems, listElems []reflect.Type
	// packed is set if all are direct and follow one another.
	packed bool
	// unsendable describes the first other field that means nothing to another process, if any does.
	unsendable string
}

func newArgLayout(args reflect.Type, operands Operands) (l argLayout, err error) {
	err = l.add(operands, args, 0, "args")
	n := len(l.direct)
	l.packed = len(l.lists) == 0 && (n == 0 || l.direct[n-1]-l.direct[0] == uintptr(n-1)*unsafe.Sizeof(data.Use{}))
	return l, err
}

func (l *argLayout) add(o Operands, t reflect.Type, offset uintptr, path string) error {
	switch {
	case o.elem(t) != nil:
		l.direct, l.directElems = append(l.direct, offset), append(l.directElems, o.elem(t))
	case t.Kind() == reflect.Slice && o.elem(t.Elem()) != nil:
		l.lists, l.listElems = append(l.lists, offset), append(l.listElems, o.elem(t.Elem()))
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			if err := l.add(o, field.Type, offset+field.Offset, path+"."+field.Name); err != nil {
				return err
			}
		}
	case t.Kind() == reflect.Array:
		count := t.Len()
		if !o.within(t, map[reflect.Type]bool{}) {
			count = min(count, 1) // which stands for all
		}
		for i := range uintptr(count) {
			if err := l.add(o, t.Elem(), offset+i*t.Elem().Size(), path+"[]"); err != nil {
				return err
			}
		}
	case o.within(t, map[reflect.Type]bool{}):
		return fmt.Errorf("the arrays in a %v would go unseen: make them fields of the arguments, or a slice that is one", t)
	case t.Kind() > reflect.Complex128 && l.unsendable == "":
		l.unsendable = fmt.Sprintf("%s is a %v", path, t)
	}
	return nil
}

// detach gives the arguments slices of operands of their own, and lists all operands.
func (l *argLayout) detach(args unsafe.Pointer) (uses []data.Use) {
	for _, offset := range l.lists {
		list := (*[]data.Use)(unsafe.Add(args, offset))
		*list = slices.Clone(*list)
	}
	l.each(args, func(u *data.Use) { uses = append(uses, *u) })
	return uses
}

func (l *argLayout) each(args unsafe.Pointer, f func(*data.Use)) {
	for _, offset := range l.direct {
		f((*data.Use)(unsafe.Add(args, offset)))
	}
	for _, offset := range l.lists {
		list := *(*[]data.Use)(unsafe.Add(args, offset))
		for i := range list {
			f(&list[i])
		}
	}
}
