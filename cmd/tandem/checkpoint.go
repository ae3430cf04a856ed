package main

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/tandemrt/tandem/apps"
	"github.com/tandemrt/tandem/checkpoint"
	"github.com/tandemrt/tandem/internal/invalid"
)

type checkpointFlags struct {
	flags *pflag.FlagSet
	path  string
	every time.Duration
	file  *checkpoint.File
}

func (f *checkpointFlags) add(flags *pflag.FlagSet) {
	f.flags = flags
	flags.StringVar(&f.path, "checkpoint", "", "save the run's state in `FILE`, and go on from there if it exists")
	flags.DurationVar(&f.every, "checkpoint-every", time.Minute, "the least `TIME` between checkpoints, such as 30s or 1h")
}

func (f *checkpointFlags) resume(ctx context.Context, c *cli, app *apps.App) (err error) {
	switch {
	case f.path == "" && f.flags.Changed("checkpoint-every"):
		return invalid.Errorf("--checkpoint-every needs --checkpoint FILE")
	case f.path == "":
		return nil
	case f.every < 0:
		return invalid.Errorf("--checkpoint-every must not be negative")
	}
	var where string
	if f.file, where, err = app.Resume(ctx, f.path, f.every); where != "" {
		c.say("note: resuming from %s, %s", f.path, where)
	}
	return err
}

// finish removes the checkpoint after a run that ended with no error, so that the
// next run reads its inputs afresh.
func (f *checkpointFlags) finish(err error) error {
	if err != nil || f.file == nil {
		return err
	}
	return f.file.Remove()
}
