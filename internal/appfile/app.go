// Package appfile turns an app file into arrays and a step, through Tandem's
// public API alone. It finds what mistakes it can before any array is filled,
// and gives each its file and line.
package appfile

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/format/yamlfile"
	"github.com/tandemrt/tandem/internal/suggest"
)

// Options adjust the loading of an app.
type Options struct {
	Set  map[string]string // expressions that replace the values of params
	Seed uint64
	// ShapesOnly leaves the arrays unfilled, and so without memory.
	ShapesOnly bool
	// Lazy leaves it until a part of an array is first needed to compute it or to read its
	// .npy file. Unfilled leaves the filling to Fill, and is Lazy about .npy files.
	Lazy, Unfilled bool
	// Neighbours is how many of a lazy app's Ranks share this machine. Ranks is 0 if it is not known.
	Neighbours, Ranks int
	// Kernels, if not nil, stand for the Go sources that the file names.
	Kernels []*tandem.Kernel
	// Sources, if not nil, stands for the file's folder where OpenCL C and CUDA C are read.
	Sources fs.FS
	// Routines may be called beside those of linalg.
	Routines []Routine
	// Reference is nil for an ordinary run.
	Reference *Reference
}

// App is a loaded app file. It is for one goroutine, and one run at a time.
type App struct {
	file, name string
	scope      *expr.Scope // params and arrays
	params     map[string]expr.Value
	arrays     []*declaration
	arrayIndex map[string]int // by name
	matrices   []*matrix
	kernels    map[string]kernel
	relaxed    bool
	reference  *Reference
	routines   map[string]Routine
	placing    block // gives arrays their first owners, also in a run that is resumed
	program    *block
	outputs    hostSync
	inputs     []*Input

	sketch error   // at the first call of a sketch, if there is one
	placed []*node // the values of on

	// live holds the names that the run has reached; see effect.dynamic.
	live *naming
}

// Read returns the text of an app file.
func Read(path string) ([]byte, error) {
	text, err := yamlfile.ReadText(path)
	return text, place{}.Wrap(err)
}

// checkBudget is the number of calls and rounds that are tried one by one
// before the run, which is a few milliseconds' work.
const checkBudget = 5000

// Load checks the text of the app file at path and fills its arrays.
func Load(ctx context.Context, path string, text []byte, options Options) (*App, error) {
	root, err := yamlfile.Parse(path, text, "arrays, kernels and run")
	if err != nil {
		return nil, err
	}
	a := &App{
		file:       path,
		name:       strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)),
		scope:      expr.NewScope(),
		params:     map[string]expr.Value{},
		arrayIndex: map[string]int{},
		kernels:    map[string]kernel{},
		routines:   map[string]Routine{},
		reference:  options.Reference,
	}
	for _, r := range append(linalgRoutines(), options.Routines...) {
		a.routines[r.Name] = r
	}
	if err := a.compile(ctx, root, options); err != nil {
		return nil, err
	}
	budget := checkBudget
	if err := cmp.Or(a.placing.check(frame{app: a}, &budget), a.program.check(frame{app: a}, &budget)); err != nil {
		return nil, err
	}
	if err := a.fillTables(ctx, options); err != nil {
		return nil, err
	}
	if options.ShapesOnly {
		return a, nil
	}
	if err := a.prepareArrays(ctx, options); err != nil {
		return nil, err
	}
	return a, nil
}

func (a *App) compile(ctx context.Context, root *node, options Options) error {
	fields, err := root.Fields("{arrays: …, kernels: …, run: …}", "name", "params", "arrays", "sparse", "kernels", "run", "outputs")
	if err != nil {
		return err
	}
	if n := fields["name"]; !n.Empty() {
		if a.name, err = n.Scalar("a name"); err != nil {
			return err
		}
	}
	if err := a.declareParams(fields["params"], options.Set); err != nil {
		return err
	}
	if err := a.declareMatrices(ctx, fields["sparse"], true); err != nil {
		return err
	}
	if err := a.declareArrays(ctx, fields["arrays"], options.Seed); err != nil {
		return err
	}
	if err := a.declareMatrices(ctx, fields["sparse"], false); err != nil {
		return err
	}
	if err := a.declareKernels(fields["kernels"], options); err != nil {
		return err
	}
	if fields["run"] == nil {
		return root.Errorf("the file has no steps; list them under run:")
	}
	if a.program, err = a.compileBlock(a.scope, fields["run"]); err != nil {
		return err
	}
	if a.outputs, err = a.compileSync(fields["outputs"]); len(a.outputs) > 0 {
		a.program.add(a.outputs)
	}
	return err
}

// Name returns the app's name.
func (a *App) Name() string { return a.name }

// Params returns the value of each param.
func (a *App) Params() map[string]float64 {
	params := make(map[string]float64, len(a.params))
	for name, v := range a.params {
		params[name] = v.Float64()
	}
	return params
}

// Arrays returns the arrays, by the names that they have before any swap.
func (a *App) Arrays() map[string]array.Any {
	arrays := make(map[string]array.Any, len(a.arrays))
	for _, d := range a.arrays {
		arrays[d.name] = d.buffer.array()
	}
	return arrays
}

// InitialRows computes again, one row at a time, what init gave a matrix. visit is
// called from several goroutines at once, and must not keep the row.
func (a *App) InitialRows(ctx context.Context, name string, visit func(i int, row []float64)) error {
	i, ok := a.arrayIndex[name]
	if !ok || a.arrays[i].init == nil || len(a.arrays[i].shape) != 2 {
		return fmt.Errorf("%s has no matrix %s with an init", a.file, name)
	}
	return a.arrays[i].init.rows(ctx, visit)
}

// Step returns the program, which ends with the outputs on the host.
func (a *App) Step() tandem.Step {
	step := a.program.step(frame{app: a})
	if len(a.placing.statements) > 0 {
		step = tandem.Seq(a.placing.step(frame{app: a}), step)
	}
	if !a.program.effect().dynamic {
		return step
	}
	return tandem.Seq(tandem.Later(tandem.Seq(), func(context.Context) (tandem.Step, error) {
		a.live = nil // an earlier run may have moved the names
		return tandem.Seq(), nil
	}), step)
}

// Free discards the arrays.
func (a *App) Free() {
	for _, d := range a.arrays {
		d.buffer.free()
	}
	a.Unlock()
}

// CheckRunnable returns an error if the program calls a sketch.
func (a *App) CheckRunnable() error { return a.sketch }

// NeedsOpenCL reports whether some kernel has OpenCL C for accelerators, and no CUDA.
func (a *App) NeedsOpenCL() bool {
	for _, k := range a.kernels {
		if k.onlyOpenCL {
			return true
		}
	}
	return false
}

// CheckDevices returns an error if a call is placed on a device whose id is not
// among ids.
func (a *App) CheckDevices(ids []string) error {
	for _, n := range a.placed {
		if !slices.Contains(ids, strings.ToLower(n.Text)) {
			if driver, _, _ := strings.Cut(strings.ToLower(n.Text), ":"); driver == "opencl" || driver == "cuda" {
				return n.Errorf("this call is placed on a device that is not in use: add --devices %s", n.Text)
			}
			return n.Errorf("this call is placed on a device that is not in use: %w", suggest.Unknown("device", n.Text, ids))
		}
	}
	return nil
}
