// Package apps loads app files, and holds the apps that come with Tandem.
//
//	app, err := apps.Load(ctx, "heat", apps.Options{Set: map[string]string{"n": "512"}})
//	…
//	err = rt.Run(ctx, app.Step())
//
// The format is described in docs/app-files.md. A mistake in a file gives an
// error that matches tandem.ErrInvalid and names the line.
package apps

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps/internal/bundle"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/appfile"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/mpi"
	"github.com/tandemrt/tandem/internal/suggest"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// Names returns the names of the bundled apps, in order.
func Names() []string { return slices.Sorted(maps.Keys(bundle.All)) }

// Options adjust the loading of an app.
type Options struct {
	// Set replaces the values of params with expressions, by name.
	Set map[string]string
	// Seed selects the values of random arrays.
	Seed uint64
	// ShapesOnly neither allocates nor fills the arrays, for an app that is only to be
	// simulated. CheckRunnable, Save and Verify then fail.
	ShapesOnly bool
	// Unfilled leaves the filling of the arrays to App.Fill, for a runtime with tandem.HostMemory.
	Unfilled bool
}

// App is a program with its arrays filled. It is for one goroutine, and one run
// at a time; a second run starts from the values that the first left.
type App struct {
	file *appfile.App
	path string
	text []byte // of the app file
	// These are zero unless the app is bundled.
	bundled bundle.App
	folder  fs.FS

	options Options
	filled  bool
	// inexactDivision is set if CheckDevices has seen a device without ExactFloat32.
	inexactDivision bool
	// facts is what the ranks compare, or nil in a process that is alone.
	facts []cluster.Fact
}

// Load loads a bundled app by its name, or else the app file at a path, or
// the app.yaml of a folder.
func Load(ctx context.Context, nameOrPath string, options Options) (*App, error) {
	options.Set = maps.Clone(options.Set)
	a := &App{options: options, filled: !options.Unfilled}
	if err := a.find(nameOrPath); err != nil {
		return nil, err
	}
	var err error
	if a.file, err = a.load(ctx, mpi.Launched()); err == nil && mpi.Launched() && !options.ShapesOnly {
		err = a.describe(ctx)
	}
	if err != nil {
		return nil, err
	}
	return a, nil
}

func (a *App) find(name string) (err error) {
	if app, ok := bundle.All[name]; ok {
		a.path, a.bundled = name+"/app.yaml", app
		if a.folder, err = fs.Sub(bundledFiles, name); err == nil {
			a.text, err = bundledFiles.ReadFile(a.path)
		}
		return err
	}
	a.path = name
	info, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) && filepath.Base(name) == name && filepath.Ext(name) == "" {
		nearby, _ := filepath.Glob("*.yaml") // the pattern is valid
		return invalid.Errorf("%w", suggest.Unknown("app", name, append(Names(), nearby...)))
	}
	if err == nil && info.IsDir() {
		a.path = filepath.Join(name, "app.yaml")
	}
	a.text, err = appfile.Read(a.path)
	return err
}

// load leaves a lazy app's arrays until a part is needed, as a rank needs only some.
func (a *App) load(ctx context.Context, lazy bool) (*appfile.App, error) {
	return appfile.Load(ctx, a.path, a.text, a.fileOptions(lazy))
}

func (a *App) fileOptions(lazy bool) appfile.Options {
	options := appfile.Options{Set: a.options.Set, Seed: a.options.Seed, ShapesOnly: a.options.ShapesOnly, Kernels: a.bundled.Kernels, Sources: a.folder}
	options.Lazy, options.Unfilled = lazy, !a.filled
	if lazy {
		options.Neighbours, options.Ranks = mpi.Neighbours()
	}
	if a.bundled.Routines != nil {
		options.Routines = a.bundled.Routines()
	}
	return options
}

// Name returns the app's name.
func (a *App) Name() string { return a.file.Name() }

// Step returns the app's program, which ends with the outputs on the host.
func (a *App) Step() tandem.Step {
	step := a.file.Step()
	if a.file.HasBacked() && !a.options.ShapesOnly {
		step = tandem.Seq(a.locking(), step)
	}
	if a.facts != nil {
		step = tandem.Seq(a.sameOnAllRanks(), step)
	}
	return step
}

// CheckRunnable returns an error if the app calls a sketch, and so can only be
// planned. A run would refuse it too, but without the line.
func (a *App) CheckRunnable() error {
	return cmp.Or(a.checkFilled(), a.file.CheckRunnable(), a.file.CheckBacked())
}

func (a *App) checkFilled() error {
	if a.options.ShapesOnly {
		return invalid.Errorf("%s was loaded with ShapesOnly, so its arrays have no values", a.path)
	}
	if !a.filled {
		return invalid.Errorf("%s was loaded Unfilled: call Fill first", a.path)
	}
	return nil
}

// Options returns what a runtime for the app should be opened with, before any others.
func (a *App) Options() []tandem.Option {
	if a.file.NeedsOpenCL() {
		return []tandem.Option{tandem.PreferOpenCL()}
	}
	return nil
}

// CheckDevices returns an error if the app places a call on a device that is not among
// those of a runtime or a platform. A run would refuse it too, but without the line.
// Verify then allows for the way in which those devices round.
func (a *App) CheckDevices(present []devices.Info) error {
	var ids []string
	for _, d := range present {
		ids, a.inexactDivision = append(ids, d.ID), a.inexactDivision || !d.ExactFloat32
	}
	return a.file.CheckDevices(ids)
}

// Outputs returns the arrays that the app lists as outputs, by name. Call it
// after the run, whose swaps decide which array a name ends with.
func (a *App) Outputs() map[string]array.Any {
	outputs := map[string]array.Any{}
	for _, o := range a.file.Outputs() {
		outputs[o.Name] = o.Array()
	}
	return outputs
}

// Free discards the app's arrays, which spares a runtime that is closing the
// work of bringing them back from its devices. It unlocks the backed files.
func (a *App) Free() { a.file.Free() }
