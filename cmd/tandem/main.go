// Command tandem plans and runs numerical programs on all the processors of a
// machine. docs/commands.md describes it.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/mpi"
	"github.com/tandemrt/tandem/internal/report"
	"github.com/tandemrt/tandem/internal/report/progress"
	"github.com/tandemrt/tandem/internal/suggest"
)

// commands lists the subcommands. Each has a file of its own.
var commands = []func(*cli) *cobra.Command{
	runCommand, planCommand, checkCommand, simulateCommand, compareCommand, profileCommand, modelsCommand, solveCommand, devicesCommand, genCommand, benchCommand,
	initCommand, schemaCommand,
}

// The exit statuses.
const (
	succeeded = 0
	failed    = 1
	badInput  = 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// cli is the state of one invocation.
type cli struct {
	stderr   io.Writer
	json     bool
	watching watchFlags
	log      *slog.Logger
	progress *progress.Line // or nil

	interrupted <-chan struct{}

	joins   bool // the command runs on all ranks of a job together
	started bool // the command line was understood
	result  report.Report
}

// action returns a command's RunE. The function may return a report along with
// an error, or a nil one.
func (c *cli) action(act actionFunc) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		c.started = true
		defer c.watch()()
		c.result, err = act(cmd.Context(), args)
		return err
	}
}

// say writes a message. A failure of standard error cannot be reported.
func (c *cli) say(format string, args ...any) {
	if !mpi.Follower() {
		_, _ = fmt.Fprintf(c.stderr, format+"\n", args...)
	}
}

// execute runs a command line and returns the exit status.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	c := &cli{stderr: stderr, interrupted: ctx.Done()}
	root := c.rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletion(root)

	status := succeeded
	if cmd, err := root.ExecuteContextC(ctx); err != nil {
		if status = exitStatus(err); ctx.Err() != nil {
			err, status = errors.New("interrupted"), failed
		}
		c.declineJob(cmd, err)
		c.say("tandem: %v", err)
		if !c.started {
			status, c.json = badInput, c.json || slices.Contains(args, "--json") // parsing may have stopped before it
			c.say("See '%s --help'.", cmd.CommandPath())
		}
		failure := &report.Failure{Error: err.Error(), ExitStatus: status}
		switch r := c.result.(type) {
		case *report.Run:
			r.Failure = failure
		case *report.Check:
			r.Failure = failure
		case *report.Devices:
			r.Failure = failure
		default:
			c.result = failure
		}
	}
	if mpi.Follower() {
		return succeeded
	}
	if c.result == nil {
		return status // only help was asked for
	}
	write := report.WriteText
	if c.json {
		write = report.WriteJSON
	}
	if err := write(stdout, c.result); err != nil {
		c.say("tandem: %v", err)
		return max(status, failed)
	}
	return status
}

func exitStatus(err error) int {
	if errors.Is(err, tandem.ErrInvalid) {
		return badInput
	}
	return failed
}

func (c *cli) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tandem",
		Short: "Run numerical programs on a machine's CPU and GPUs together",
		Example: `  tandem run blackscholes
  tandem init plate
  tandem plan my-app.yaml --set n=4096`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print one JSON object instead of text")
	c.watching.add(root.PersistentFlags())
	showVersion := root.Flags().Bool("version", false, "print the version")
	root.RunE = func(*cobra.Command, []string) error {
		if !*showVersion {
			return root.Help()
		}
		c.result = report.Version{Version: version(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
		return nil
	}
	root.SetFlagErrorFunc(nearestFlag)
	for _, command := range commands {
		root.AddCommand(command(c))
	}
	guardPaths(root)
	return root
}

func nearestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var valid []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { valid = append(valid, "--"+f.Name) })
	if letters := unknown.GetSpecifiedShortnames(); letters != "" {
		return suggest.Unknown("flag", "-"+letters, valid)
	}
	return suggest.Unknown("flag", "--"+unknown.GetSpecifiedName(), valid)
}
