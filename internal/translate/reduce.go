package translate

import (
	"bytes"
	"encoding/binary"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Identity returns the element that is the identity of the parameter's Reduction.
func (p Param) Identity() []byte {
	elem := make([]byte, p.Elem.Size)
	for i, leaf := range p.Elem.Leaves() {
		put(elem, leaf, p.Reduction.Identity[i].(*ir.Const))
	}
	return elem
}

// Fold combines packed elements by the parameter's Reduction. It interprets the
// operator, which in an app file's kernel was never compiled for the host.
func (p Param) Fold(into, from []byte) {
	leaves, r, vars := p.Elem.Leaves(), p.Reduction, ir.Values{}
	identity := p.Identity()
	for ; len(from) > 0; into, from = into[p.Elem.Size:], from[p.Elem.Size:] {
		if bytes.HasPrefix(from, identity) {
			continue
		}
		for i, leaf := range leaves {
			vars[r.Into[i]], vars[r.With[i]] = get(into, leaf), get(from, leaf)
		}
		vars.Run(r.Body)
		for i, leaf := range leaves {
			put(into, leaf, vars[r.Into[i]])
		}
	}
}

// A reduced leaf has 32 or 64 bits.

func get(elem []byte, leaf ir.Leaf) *ir.Const {
	if leaf.T.Bits() == 32 {
		return ir.Wrap(leaf.T, uint64(binary.NativeEndian.Uint32(elem[leaf.Offset:])))
	}
	return ir.Wrap(leaf.T, binary.NativeEndian.Uint64(elem[leaf.Offset:]))
}

func put(elem []byte, leaf ir.Leaf, value *ir.Const) {
	if leaf.T.Bits() == 32 {
		binary.NativeEndian.PutUint32(elem[leaf.Offset:], uint32(value.Bits))
	} else {
		binary.NativeEndian.PutUint64(elem[leaf.Offset:], value.Bits)
	}
}
