package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/safefile"
)

// pathValue is the value of a flag that names a file or a folder.
type pathValue struct{ pflag.Value }

func (v pathValue) Set(text string) error {
	if strings.HasPrefix(text, "--") {
		return fmt.Errorf("its path is missing; if this is one, write ./%s", text)
	}
	return v.Value.Set(text)
}

// guardPaths keeps a flag whose path was left out from swallowing the next flag.
func guardPaths(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if placeholder, _ := pflag.UnquoteUsage(f); placeholder == "FILE" || placeholder == "DIR" {
			f.Value = pathValue{f.Value}
		}
	})
	for _, inner := range cmd.Commands() {
		guardPaths(inner)
	}
}

// target is a file that a flag asks for. Its path is "" if the flag was not given.
type target struct{ flag, path string }

// checkTargets refuses a file that the command reads, or that two of its results would share.
// platform is the value of --platform, if there is one.
func checkTargets(app *apps.App, platform string, targets ...target) error {
	targets = slices.DeleteFunc(targets, func(t target) bool { return t.path == "" })
	for i, t := range targets {
		if err := app.CheckReplaceable(t.path); err != nil && t.flag != "--out" { // which may replace an array's own file
			return fmt.Errorf("%s %w", t.flag, err)
		}
		if !slices.Contains(tandem.Platforms(), platform) && safefile.Same(t.path, platform) {
			return invalid.Errorf("%s would replace the platform file %s; name another file", t.flag, platform)
		}
		for _, earlier := range targets[:i] {
			if earlier.flag != t.flag && safefile.Same(earlier.path, t.path) {
				return invalid.Errorf("%s: %s writes a result to %s too; name another file", t.flag, earlier.flag, t.path)
			}
		}
	}
	return nil
}
