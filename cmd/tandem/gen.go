package main

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/report"
	"github.com/tandemrt/tandem/internal/suggest"
	"github.com/tandemrt/tandem/internal/translate/gen"
)

func genCommand(c *cli) *cobra.Command {
	in := inspection{set: map[string]string{}}
	cmd := &cobra.Command{
		Use:   "gen [DIR]",
		Short: "Generate typed constructors for a package's kernels, or explain them",
		Long: "Write tandem_gen.go for the Go package in DIR, or in the current folder. It has a\n" +
			"constructor for each function marked //tandem:kernel, which takes arrays and returns a step.\n" +
			"With --explain or --dump it writes nothing. Given an app file, a folder with an app.yaml or a\n" +
			"bundled app, it shows the app's calls. Given another folder or a Go file, it shows a typical\n" +
			"call of each kernel of the package.",
		Example: `  tandem gen ./physics
  tandem gen --explain --kernel blur --set radius=2
  tandem gen --explain heat --set n=512
  tandem gen --dump opencl
  //go:generate go tool tandem gen`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.abandonable(func(ctx context.Context, args []string) (report.Report, error) {
			dir := "."
			if len(args) > 0 {
				dir = args[0]
			}
			if in.explain || in.dump != "" {
				return in.inspect(ctx, dir)
			} else if in.kernel != "" || len(in.set) > 0 {
				return nil, invalid.Errorf("--kernel and --set go with --explain or --dump")
			}
			files, err := gen.Dir(dir)
			if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Op == "write" {
				return nil, err
			} else if err != nil {
				return nil, invalid.Errorf("%w", err)
			}
			return report.NewGenerated(files), nil
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&in.explain, "explain", false, "tell each kernel's regions, whether it can be split and vectorised, and what to change")
	flags.Func("dump", "print each kernel as it is translated to a `DIALECT`: c, opencl or cuda", func(text string) error {
		if _, known := dialects[text]; !known {
			return suggest.Unknown("dialect", text, slices.Sorted(maps.Keys(dialects)))
		}
		in.dump = text
		return nil
	})
	flags.StringVar(&in.kernel, "kernel", "", "show only the kernel of this `NAME`")
	flags.Func("set", "set an app's param, or an integer or a bool of a typical call, with `NAME=VALUE`; may be repeated", func(text string) error {
		name, value, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("write NAME=VALUE, as in n=512")
		}
		in.set[strings.TrimSpace(name)] = value
		return nil
	})
	return cmd
}
