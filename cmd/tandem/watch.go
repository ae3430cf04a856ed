package main

import (
	"log/slog"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tandemrt/tandem/internal/mpi"
	"github.com/tandemrt/tandem/internal/report/progress"
	"github.com/tandemrt/tandem/internal/suggest"
)

var logLevels = []string{"debug", "info", "warn"}

// watchFlags control the log and the status line.
type watchFlags struct {
	noProgress bool
	level      *slog.Level // or nil for no log
}

func (f *watchFlags) add(flags *pflag.FlagSet) {
	flags.BoolVar(&f.noProgress, "no-progress", false, "show no line of progress, even on a terminal")
	flags.Func("log", "log to standard error from a `LEVEL` up: "+strings.Join(logLevels, ", "), func(text string) error {
		if f.level = new(slog.Level); f.level.UnmarshalText([]byte(text)) != nil {
			return suggest.Unknown("level", text, logLevels)
		}
		return nil
	})
}

// watch sets up the log and the status line, until stop is called.
func (c *cli) watch() (stop func()) {
	var handlers []slog.Handler
	stop = func() {}
	if !c.watching.noProgress && !mpi.Launched() {
		c.progress = progress.Start(c.stderr)
	}
	if c.progress != nil {
		c.stderr, handlers, stop = c.progress, append(handlers, c.progress), c.progress.Close
	}
	if c.watching.level != nil {
		handlers = append(handlers, slog.NewTextHandler(c.stderr, &slog.HandlerOptions{Level: c.watching.level}))
	}
	c.log = slog.New(slog.NewMultiHandler(handlers...))
	return stop
}
