package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tandemrt/tandem/apps"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cpu"
	"github.com/tandemrt/tandem/devices/discover"
	"github.com/tandemrt/tandem/internal/host"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/report"
	"github.com/tandemrt/tandem/internal/suggest"
	"github.com/tandemrt/tandem/internal/translate"
	"github.com/tandemrt/tandem/internal/translate/gen"
)

var dialects = map[string]devices.Dialect{"c": devices.C, "opencl": devices.OpenCL, "cuda": devices.CUDA}

// inspection is what gen is asked to show, instead of writing a file.
type inspection struct {
	explain      bool
	dump, kernel string
	set          map[string]string
}

// shownCall is a call to explain.
type shownCall struct {
	*translate.Call
	context translate.Context
	// like lists how the calls that this one represents differ from it.
	like []string
}

// inspect shows the calls of an app, or else examples of the kernels of a Go package.
func (in *inspection) inspect(ctx context.Context, name string) (report.Report, error) {
	var r report.Explained
	var calls []shownCall
	var err error
	app := appAt(name)
	if app != "" {
		calls, r.Others, err = in.callsOf(ctx, app)
	} else if calls, err = in.examples(name); err != nil {
		err = invalid.Errorf("%w", err)
	}
	if err != nil {
		return nil, err
	}
	host := cpu.Open(cpu.Config{})
	remarks, limits := map[*devices.Program]translate.Remarks{}, []report.LocalLimit(nil)
	r.Kernels = []report.ExplainedKernel{}
	for _, call := range calls {
		p := call.Program()
		shown := report.ExplainedKernel{Name: call.Name(), Example: call.Describe(), Real: app != "", Varying: call.like}
		_, seen := remarks[p]
		if in.dump != "" && !seen {
			shown.Source, remarks[p] = p.Text(dialects[in.dump]), translate.Remarks{}
		}
		if in.explain {
			if !seen {
				remarks[p] = remarksOf(host, p)
			}
			call.context.Remarks = remarks[p]
			if shown.Explanation = new(call.Explain(call.context)); shown.LocalBytes > 0 {
				if limits == nil {
					limits = localLimits()
				}
				shown.Limits = limits
			}
		}
		if in.explain || !seen {
			r.Kernels = append(r.Kernels, shown)
		}
	}
	return r, host.Close()
}

func remarksOf(host *cpu.Device, p *devices.Program) translate.Remarks {
	r := translate.Remarks{Compiler: host.Info().Driver}
	r.Done, r.Marked, r.Err = host.Vectorised(p.Text(devices.C))
	r.Missing = errors.Is(r.Err, devices.ErrUnsupported)
	return r
}

// appAt returns what apps.Load takes for a name, or "" if that is a Go file or a folder with no app.
func appAt(name string) string {
	info, err := os.Stat(name)
	switch {
	case err == nil && info.IsDir():
		name = filepath.Join(name, "app.yaml")
		if _, err := os.Stat(name); err != nil {
			return ""
		}
	case filepath.Ext(name) == ".go":
		return ""
	}
	return name
}

// callsOf returns the distinct calls of an app's Go kernels, and the names of what else it calls.
func (in *inspection) callsOf(ctx context.Context, name string) (calls []shownCall, others []string, err error) {
	app, err := apps.Load(ctx, name, apps.Options{Set: in.set, ShapesOnly: true})
	if err != nil {
		return nil, nil, err
	}
	defer app.Free()
	outline, err := program.NewOutline(program.Unwrap(app.Step()))
	if err != nil {
		return nil, nil, err
	}
	var names []string
	byName := map[string][]shownCall{}
	for _, work := range outline.Works() {
		var call shownCall
		c, isCall := work.Node.(*program.Call)
		if isCall {
			call.Call, call.context = c.InGo()
		}
		switch {
		case work.Builtin || isCall && c.Over.Empty():
		case call.Call == nil:
			others = append(others, work.Name)
		case !slices.ContainsFunc(byName[work.Name], func(seen shownCall) bool { return seen.Name() == call.Name() && seen.Describe() == call.Describe() }):
			if byName[work.Name] = append(byName[work.Name], call); len(byName[work.Name]) == 1 {
				names = append(names, work.Name)
			}
		}
	}
	others = slices.Compact(slices.Sorted(slices.Values(others)))
	switch {
	case in.kernel != "" && byName[in.kernel] == nil:
		return nil, nil, invalid.Errorf("among the Go kernels that %s calls: %w", app.Name(), suggest.Unknown("kernel", in.kernel, names))
	case in.kernel != "":
		names, others = []string{in.kernel}, nil
	case names == nil:
		return nil, nil, invalid.Errorf("%s calls no kernel that is written in Go", app.Name())
	}
	for _, name := range names {
		calls = append(calls, representatives(byName[name])...)
	}
	return calls, others, nil
}

// representatives returns a kernel's calls if they are few. If a loop makes many, the
// largest call of each program stands for the others.
func representatives(calls []shownCall) (shown []shownCall) {
	const maxShown = 4
	if len(calls) <= maxShown {
		return calls
	}
	for len(calls) > 0 {
		first := calls[0].Program()
		alike := slices.DeleteFunc(slices.Clone(calls), func(c shownCall) bool { return c.Program() != first })
		calls = slices.DeleteFunc(calls, func(c shownCall) bool { return c.Program() == first })
		largest := slices.MaxFunc(alike, func(a, b shownCall) int { return cmp.Compare(a.Work(a.Over()), b.Work(b.Over())) })
		for _, other := range alike {
			for _, name := range largest.Differences(other.Call) {
				if !slices.Contains(largest.like, name) {
					largest.like = append(largest.like, name)
				}
			}
		}
		shown = append(shown, largest)
	}
	return shown
}

// examples returns a typical call of each kernel of a package. Of a generic one, it is of the first instance.
func (in *inspection) examples(path string) (calls []shownCall, err error) {
	kernels, err := in.load(path)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, k := range kernels {
		for _, p := range k.Params {
			if p.Rank == 0 && !p.Elem.T.IsFloat() {
				names = append(names, p.Name)
			}
		}
	}
	given := map[string]uint64{}
	for _, name := range slices.Sorted(maps.Keys(in.set)) {
		if !slices.Contains(names, name) {
			return nil, suggest.Unknown("integer or bool parameter", name, slices.Compact(slices.Sorted(slices.Values(names))))
		}
		n, err := strconv.ParseInt(strings.NewReplacer("true", "1", "false", "0").Replace(in.set[name]), 0, 64)
		if err != nil {
			return nil, fmt.Errorf("--set %s=%s: write an integer or a bool, as in n=512", name, in.set[name])
		}
		given[name] = uint64(n)
	}
	for _, k := range kernels {
		calls = append(calls, shownCall{Call: k.Example(given)})
	}
	return calls, nil
}

// load returns the kernels to show, of the package in a folder or of the one that has a Go file.
func (in *inspection) load(dir string) (kernels []*translate.Kernel, err error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		dir = filepath.Dir(dir)
	}
	files, err := gen.Files(dir)
	if err != nil {
		return nil, err
	}
	pkg, err := translate.Load(files...)
	if err != nil {
		return nil, err
	}
	names := pkg.Names()
	if in.kernel != "" {
		names = []string{in.kernel}
	} else if len(names) == 0 {
		return nil, fmt.Errorf("no kernel in %s: put the line //tandem:kernel above a function", dir)
	}
	for _, name := range names {
		k, err := pkg.Kernel(name)
		if err != nil {
			return nil, err
		}
		kernels = append(kernels, k)
	}
	return kernels, nil
}

// localLimits starts with what OpenCL 1.2 promises, for the machines that are not at hand.
func localLimits() []report.LocalLimit {
	limits := []report.LocalLimit{{Device: "every GPU", Bytes: 32 << 10}}
	inventory, _ := discover.List(discover.Config{Home: host.Home()}, nil) // tandem devices tells what is wrong
	for _, d := range inventory.Devices {
		if d.LocalBytes > 0 {
			limits = append(limits, report.LocalLimit{Device: d.ID, Bytes: d.LocalBytes})
		}
	}
	return limits
}
