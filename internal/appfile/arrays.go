package appfile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/format/npy"
	"github.com/tandemrt/tandem/internal/numeric"
	"github.com/tandemrt/tandem/internal/suggest"
)

const maxRank = 3

// declaration is an entry under arrays.
type declaration struct {
	place
	name        string
	elem        elemType
	shape, tile []int
	bytes       int
	buffer      buffer
	// fill gives the buffer its first values. It is nil if they are zeros.
	fill    func(context.Context) error
	init    initializer // nil if the values are zeros or a file's
	npy     *npy.File   // nil unless they are a .npy file's
	path    string      // of the file that they are read from
	backing *backing
}

func (d *declaration) String() string { return fmt.Sprintf("%s is %v%v", d.name, d.elem.kind, d.shape) }

// fileKeys are the keys that say how to read an array's file.
var fileKeys = append([]string{"part"}, tableKeys...)

// declareArrays allocates no array. Of NumPy's files it reads the headers alone;
// a text file must be read through to learn its shape.
func (a *App) declareArrays(ctx context.Context, section *node, seed uint64) error {
	files := a.dataFiles()
	entries, err := section.Mapping("{x: {type: float32, shape: [n]}}")
	if err != nil {
		return err
	}
	for _, e := range entries {
		name, err := nameOf(e.Key)
		if err != nil {
			return err
		}
		if _, ok := a.params[name]; ok {
			return e.Key.Errorf("%s is both a param and an array; rename one", name)
		}
		if a.isDeclared(name) {
			return e.Key.Errorf("a matrix under sparse needs the name %s; rename one", name)
		}
		fields, err := e.Value.Fields("{type: float32, shape: [n]}", append([]string{"type", "shape", "init", "file", "tile", "owners", "padded", "columns", "backed"}, fileKeys...)...)
		if err != nil {
			return err
		}
		d := &declaration{place: e.Key.Place, name: name}
		if err := a.describe(ctx, d, fields, files); err != nil {
			return err
		}
		a.addArray(d)
		if owners := fields["owners"]; !owners.Empty() || d.tile != nil {
			s, err := a.compileDistribute(a.scope, e.Key, owners)
			if err != nil {
				return err
			}
			a.placing.add(s)
		}
		if init := fields["init"]; init != nil {
			if d.init, err = compileInit(a.scope, init, d, seed); err != nil {
				return err
			}
			d.fill = d.init.fill
		}
	}
	return nil
}

func (a *App) addArray(d *declaration) {
	a.scope = a.scope.Array(d.name, expr.Array{ID: len(a.arrays), Shape: d.shape, Tile: d.tile, Float: d.elem.float})
	a.arrayIndex[d.name], a.arrays = len(a.arrays), append(a.arrays, d)
}

func (a *App) describe(ctx context.Context, d *declaration, fields map[string]*node, files dataFiles) error {
	var err error
	if d.backing, err = a.findBacking(d.name, fields); err != nil {
		return err
	}
	if fields["file"] == nil {
		for _, key := range fileKeys {
			if n := fields[key]; n != nil {
				return n.Errorf("%s says how to read a file, and array %s has none", key, d.name)
			}
		}
		for _, key := range []string{"type", "shape"} {
			if fields[key].Empty() {
				return d.Errorf("array %s has no %s; write, say, {type: float32, shape: [n]} or {file: %[1]s.npy}", d.name, key)
			}
		}
	} else if init := fields["init"]; init != nil {
		return init.Errorf("array %s has both init and file; keep one", d.name)
	} else if d.backing == nil || !d.backing.missing {
		if err = files.describe(ctx, d, fields); err != nil {
			return err
		}
	}
	if n := fields["type"]; !n.Empty() {
		if d.elem, err = parseType(n); err != nil {
			return err
		}
	}
	if err := d.setShape(a.scope, fields["shape"]); err != nil {
		return err
	}
	if n := fields["tile"]; !n.Empty() {
		if d.tile, err = constantInts(a.scope, n, "a tile's length", 1); err != nil {
			return err
		}
		if len(d.tile) != len(d.shape) {
			return n.Errorf("tile %v needs one length for each dimension of shape %v", d.tile, d.shape)
		}
	}
	padded := false
	if n := fields["padded"]; !n.Empty() {
		if padded, err = n.Bool("padded"); err != nil {
			return err
		}
		if padded && len(d.shape) != 2 {
			return n.Errorf("only a matrix can be padded, and the shape is %v", d.shape)
		}
	}
	columns := false
	if n := fields["columns"]; !n.Empty() {
		if columns, err = n.Bool("columns"); err != nil {
			return err
		}
		if columns && (len(d.shape) < 2 || padded) {
			return n.Errorf("columns needs a last dimension that holds the fields, as in shape: [n, 3], and no padding")
		}
	}
	d.buffer = d.elem.newBuffer(d.shape, d.tile, padded, columns)
	d.buffer.name(d.name)
	if err := d.buffer.array().Err(); err != nil {
		return d.Wrap(err)
	}
	return d.checkBacking()
}

// setShape takes the shape from n or, if that is empty, keeps the file's.
func (d *declaration) setShape(scope *expr.Scope, n *node) error {
	at, stored := d.place, d.shape
	if !n.Empty() {
		var err error
		if d.shape, err = constantInts(scope, n, "a length", 0); err != nil {
			return err
		}
		at = n.Place
	}
	if len(d.shape) > maxRank {
		return at.Errorf("array %s has shape %v, but the most dimensions are %d; give it a shape: with fewer", d.name, d.shape, maxRank)
	}
	var ok bool
	if d.bytes, ok = numeric.Bytes(d.shape, d.elem.bytes); !ok {
		return at.Errorf("array %s is too large: the size of shape %v overflows", d.name, d.shape)
	}
	if count, _ := numeric.Bytes(stored, 1); d.fill != nil && count != d.bytes/d.elem.bytes {
		return at.Errorf("shape %v has %d elements, but the file has %d, in shape %v", d.shape, d.bytes/d.elem.bytes, count, stored)
	}
	return nil
}

func parseType(n *node) (elemType, error) {
	name, err := n.Scalar("a type such as float32")
	if err != nil {
		return elemType{}, err
	}
	elem, ok := elemTypes[strings.ToLower(name)]
	if !ok {
		return elem, n.Wrap(suggest.Unknown("type", name, slices.Collect(maps.Keys(elemTypes))))
	}
	return elem, nil
}

// arrayNamed returns the index of the array that n names.
func (a *App) arrayNamed(n *node) (int, error) {
	name, err := n.Scalar("an array's name")
	if err != nil {
		return 0, err
	}
	if i, ok := a.arrayIndex[name]; ok {
		return i, nil
	}
	if strings.Contains(name, ",") {
		return 0, n.Errorf("a list needs brackets: [%s]", name)
	}
	return 0, n.Wrap(suggest.Unknown("array", name, slices.Collect(maps.Keys(a.arrayIndex))))
}
