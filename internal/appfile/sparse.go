package appfile

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"reflect"
	"slices"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/format/npy"
	"github.com/tandemrt/tandem/internal/format/yamlfile"
	"github.com/tandemrt/tandem/internal/suggest"
	"github.com/tandemrt/tandem/linalg"
)

var matrixParts = [...]string{"rowptr", "col", "val"}

// matrix is an entry under sparse.
type matrix struct {
	array.AnySparse
	name  string
	parts [len(matrixParts)]*declaration
	// structure is a digest of rowptr.
	structure []byte
	// converting is the bytes that were in memory at once to make its blocks.
	converting int
	// multiply takes the operands of spmv or spmm, less the matrix.
	multiply func(routine string, operands []operand) (tandem.Step, error)
}

// declareMatrices fills the arrays that a matrix's structure depends on, since plans do. Those
// from files are declared before the arrays, which may take their shapes, and the others after.
func (a *App) declareMatrices(ctx context.Context, section *node, fromFiles bool) error {
	entries, err := section.Mapping("{A: {file: graph.mtx}}")
	for i := 0; i < len(entries) && err == nil; i++ {
		var fields map[string]*node
		fields, err = entries[i].Value.Fields("{file: graph.mtx}", "file", "type", "rowptr", "col", "val", "shape", "block")
		if err == nil && (fields["file"] != nil) == fromFiles {
			err = a.declareMatrix(ctx, entries[i], fields)
		}
	}
	return cmp.Or(ctx.Err(), err)
}

func (a *App) declareMatrix(ctx context.Context, e entry, fields map[string]*node) (err error) {
	m := new(matrix)
	if m.name, err = nameOf(e.Key); err != nil {
		return err
	}
	if err := a.checkFree(e.Key, m.name); err != nil {
		return err
	}
	var shape, block []int
	if fields["file"] != nil {
		shape, err = a.readParts(ctx, m, e.Key, fields)
	} else {
		err = a.findParts(m, e.Key, fields)
	}
	if err != nil {
		return err
	}
	stored := shape
	for key, pair := range map[string]*[]int{"shape": &shape, "block": &block} {
		if n := fields[key]; !n.Empty() {
			if *pair, err = constantInts(a.scope, n, "a length", 0); err != nil {
				return err
			} else if len(*pair) != 2 {
				return n.Errorf("%s takes two lengths, as in [rows, columns]", key)
			}
		}
	}
	if shape == nil {
		return e.Key.Errorf("matrix %s has no shape; write shape: [rows, columns]", m.name)
	}
	if stored != nil && (shape[0] != stored[0] || shape[1] < stored[1]) {
		return fields["shape"].Errorf("matrix %s has the shape %v, but its file has %v, to which only columns can be added; leave out shape", m.name, shape, stored)
	}
	if err := m.fill(ctx, block != nil); err != nil {
		return err
	}
	if err := m.make(ctx, shape, block); err != nil {
		return e.Key.Errorf("matrix %s: %w", m.name, err)
	}
	for _, d := range m.parts {
		if !slices.Contains(a.arrays, d) {
			if err := a.checkFree(e.Key, d.name); err != nil {
				return err
			}
			a.addArray(d)
		}
	}
	a.matrices, a.scope = append(a.matrices, m), a.scope.Array(m.name, expr.Array{Shape: shape, Sparse: true})
	return nil
}

func (a *App) isDeclared(name string) bool {
	_, isArray := a.arrayIndex[name]
	return isArray || a.matrixNamed(name) != nil
}

func (a *App) checkFree(at *node, name string) error {
	if _, isParam := a.params[name]; isParam || a.isDeclared(name) {
		return at.Errorf("matrix %s needs the name %s, which is taken; rename one", at.Text, name)
	}
	return nil
}

func (a *App) matrixNamed(name string) *matrix {
	if i := slices.IndexFunc(a.matrices, func(m *matrix) bool { return m.name == name }); i >= 0 {
		return a.matrices[i]
	}
	return nil
}

// readParts gives a matrix arrays of its own, and returns its shape if the file has one.
func (a *App) readParts(ctx context.Context, m *matrix, key *node, fields map[string]*node) (shape []int, err error) {
	files := a.dataFiles()
	scalar := func(text string) *node { return &node{Place: fields["file"].Place, Kind: yamlfile.Scalar, Text: text} }
	for i, part := range matrixParts {
		if n := fields[part]; n != nil {
			return nil, n.Errorf("matrix %s has both %s and file; keep one", m.name, part)
		}
		own := map[string]*node{"file": fields["file"], "part": scalar(part), "type": scalar("int32")}
		if part == "val" {
			own["type"] = fields["type"]
		}
		m.parts[i] = &declaration{place: key.Place, name: m.name + "_" + part}
		if err := a.describe(ctx, m.parts[i], own, files); err != nil {
			return nil, err
		}
	}
	for _, read := range files.matrices {
		return []int{read.Rows, read.Cols}, nil
	}
	shape, err = sciPyShape(m.parts[0].path)
	return shape, fields["file"].Wrap(err)
}

func (a *App) findParts(m *matrix, key *node, fields map[string]*node) error {
	if n := fields["type"]; n != nil {
		return n.Errorf("type says how to read a file, and matrix %s has none", m.name)
	}
	for i, part := range matrixParts {
		if fields[part].Empty() {
			return key.Errorf("matrix %s has no %s; name the arrays rowptr, col and val, or give a file", m.name, part)
		}
		at, err := a.arrayNamed(fields[part])
		if err != nil {
			return err
		}
		if m.parts[i] = a.arrays[at]; part != "val" && m.parts[i].elem.kind != reflect.Int32 {
			return fields[part].Errorf("%v, but the %s of a matrix must be int32", m.parts[i], part)
		}
	}
	return nil
}

// fill gives rowptr its values, or all the parts.
func (m *matrix) fill(ctx context.Context, all bool) error {
	for i, d := range m.parts {
		if fill := d.fill; fill != nil && (i == 0 || all) {
			if d.fill, d.init = nil, nil; d.backing == nil {
				d.npy = nil // it needs no source either
			}
			if err := fill(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *matrix) make(ctx context.Context, shape, block []int) error {
	switch val := m.parts[2].buffer.(type) {
	case typed[float32]:
		return makeMatrix(ctx, m, val.a, shape, block)
	case typed[float64]:
		return makeMatrix(ctx, m, val.a, shape, block)
	}
	return errors.New("its values must be float32 or float64; give it a type:")
}

func makeMatrix[T linalg.Float](ctx context.Context, m *matrix, val *array.Array[T], shape, block []int) error {
	sparse, err := array.NewSparse(ctx, shape[0], shape[1], m.parts[0].buffer.(typed[int32]).a, m.parts[1].buffer.(typed[int32]).a, val)
	if err == nil && block != nil {
		sparse, err = sparse.Blocked(ctx, block[0], block[1])
	}
	if err != nil {
		return err
	}
	rowptr, col, val := sparse.Arrays()
	if block != nil {
		for i, b := range []buffer{typed[int32]{rowptr}, typed[int32]{col}, typed[T]{val}} {
			old := m.parts[i]
			m.parts[i] = &declaration{place: old.place, name: m.name + "_" + matrixParts[i], elem: old.elem, shape: b.array().Shape(), bytes: b.array().Len() * old.elem.bytes, buffer: b}
			b.name(m.parts[i].name)
			m.converting += 2*old.bytes + m.parts[i].bytes // Blocked reads copies
		}
	}
	digest := sha256.New()
	if err := npy.Write(ctx, digest, rowptr); err != nil {
		return err
	}
	m.AnySparse, m.structure = sparse, digest.Sum(nil)
	m.multiply = func(routine string, operands []operand) (tandem.Step, error) {
		scalars, err := convertAll[T]([]string{"alpha", "beta"}, operands[2:])
		if err != nil {
			return tandem.Step{}, err
		}
		product := linalg.Spmv[T]
		if routine == "spmm" {
			product = linalg.Spmm[T]
		}
		return product(operands[0].buffer.(typed[T]).a, sparse, operands[1].buffer.(typed[T]).a, scalars[0], scalars[1]), nil
	}
	return nil
}

func (c *call) compileProduct(a *App, scope *expr.Scope, name string, args []*expr.Syntax) error {
	if err := c.checkCount(args, name, "dst", "matrix", "src", "alpha", "beta"); err != nil {
		return err
	}
	m := a.matrixNamed(args[1].Name())
	if m == nil {
		var names []string
		for _, other := range a.matrices {
			names = append(names, other.name)
		}
		return c.Errorf("%s takes an entry of sparse: %w", name, suggest.Unknown("matrix", args[1].String(), names))
	}
	for _, arg := range []*expr.Syntax{args[0], args[2]} {
		view, err := c.addView(scope, arg)
		if err != nil {
			return err
		}
		if d := a.arrays[view.Array()]; d.elem.kind != m.parts[2].elem.kind {
			return c.Errorf("%s needs one type, but %v and %v", name, m.parts[2], d)
		}
	}
	c.invoke = func(operands []operand) (tandem.Step, error) { return m.multiply(name, operands) }
	return cmp.Or(c.addNumber(scope, args[3]), c.addNumber(scope, args[4]))
}

// compileOnMatrices is compileKernel, where a matrix stands for its three arrays. The
// call goes by the rows of the first.
func (c *call) compileOnMatrices(a *App, scope *expr.Scope, k kernel, given []*expr.Syntax) error {
	var args []*expr.Syntax
	var first *matrix
	for _, arg := range given {
		m := a.matrixNamed(arg.Name())
		if m == nil {
			args = append(args, arg)
			continue
		}
		first = cmp.Or(first, m)
		for _, d := range m.parts {
			name, _ := expr.Parse(d.name) // it is a name
			args = append(args, name)
		}
	}
	if want := len(k.Params()); first != nil && want > 0 && len(args) != want {
		return c.Errorf("%s has %d arguments, as a matrix stands for three, but %s takes %d", c.source, len(args), k.Name(), want)
	}
	if err := c.compileKernel(a, scope, k, args); err != nil {
		return err
	}
	for i, p := range k.Params() {
		if err := c.checkWritable(a, scope, args[i]); p.Written && err != nil {
			return err
		}
	}
	if invoke := c.invoke; first != nil {
		c.invoke = func(operands []operand) (tandem.Step, error) {
			step, err := invoke(operands)
			return step.ByRows(first.AnySparse), err
		}
	}
	return nil
}

// checkWritable refuses a write that a matrix would not see.
func (c *call) checkWritable(a *App, scope *expr.Scope, arg *expr.Syntax) error {
	for _, m := range a.matrices {
		if view, err := scope.View(arg); err == nil && a.arrays[view.Array()] == m.parts[0] {
			return c.Errorf("%s may write %s, which is fixed as the rowptr of matrix %s; if a kernel only reads it, say so under access", c.source, m.parts[0].name, m.name)
		}
	}
	return nil
}

// checkSwappable refuses to swap an array that is a part of a sparse matrix.
func (a *App) checkSwappable(at *node, arrays ...*declaration) error {
	for _, m := range a.matrices {
		for _, d := range arrays {
			if slices.Contains(m.parts[:], d) {
				return at.Errorf("%s is a part of matrix %s, so it cannot be swapped", d.name, m.name)
			}
		}
	}
	return nil
}
