package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/safefile"
)

// traceFlags name the files that are to show what a run did.
type traceFlags struct {
	traces []string
	report string
	trace  *tandem.Trace // once there is one
}

func (f *traceFlags) add(flags *pflag.FlagSet) {
	flags.Func("trace", "write a trace to `FILE`: for Perfetto, or as FILE.paje for Paje, or as FILE.dot for Graphviz; may be repeated", func(path string) error {
		err := f.check(path)
		if ext := strings.ToLower(filepath.Ext(path)); ext == ".html" || ext == ".htm" {
			err = errors.New("a trace is no page; --report writes one")
		}
		f.traces = append(f.traces, path)
		return err
	})
	flags.Func("report", "write a page to `FILE`.html that shows the run and says what limited it", func(path string) error {
		err := f.check(path)
		f.report = path
		return err
	})
}

// check refuses, before the run, a path that cannot be written.
func (f *traceFlags) check(path string) error {
	same := func(other string) bool { return safefile.Same(other, path) }
	switch info, err := os.Lstat(path); {
	case path == "":
		return errors.New("name a file")
	case err == nil && !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a plain file", path)
	case same(f.report) || slices.ContainsFunc(f.traces, same):
		return fmt.Errorf("%s is named twice", path)
	}
	return safefile.Probe(filepath.Dir(path))
}

func (f *traceFlags) targets() []target {
	targets := []target{{"--report", f.report}}
	for _, path := range f.traces {
		targets = append(targets, target{"--trace", path})
	}
	return targets
}

func (f *traceFlags) wanted() bool { return len(f.traces) > 0 || f.report != "" }

// keep takes what a Trace method returns, and returns what Measure would have.
func (f *traceFlags) keep(trace *tandem.Trace, err error) (*tandem.Result, error) {
	if f.trace = trace; trace == nil {
		return nil, err
	}
	return trace.Result, err
}

func (f *traceFlags) simulate(ctx context.Context, p *tandem.Platform, step tandem.Step, options []tandem.Option) (*tandem.Result, error) {
	if !f.wanted() {
		return p.Simulate(ctx, step, options...)
	}
	return f.keep(p.Trace(ctx, step, options...))
}

// save writes all the files that it can. It is also called after a failed run.
func (f *traceFlags) save(c *cli, title string) error {
	if f.trace == nil {
		return nil
	}
	f.trace.Title = title
	var errs []error
	write := func(path string, save func(string) error) {
		err := save(path)
		if errs = append(errs, err); err == nil {
			c.say("wrote %s", path)
		}
	}
	for _, path := range f.traces {
		write(path, f.trace.Save)
	}
	if f.report != "" {
		write(f.report, f.trace.SaveReport)
	}
	return errors.Join(errs...)
}
