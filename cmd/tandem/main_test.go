package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/tandemrt/tandem/internal/report"
)

func TestEveryCommandHasAnExampleWithFlagsThatExist(t *testing.T) {
	root := new(cli).rootCommand()
	addCompletion(root)
	for all := []*cobra.Command{root}; len(all) > 0; all = append(all[1:], all[0].Commands()...) {
		if !strings.Contains(all[0].Example, all[0].CommandPath()) {
			t.Errorf("%s has no example", all[0].CommandPath())
		}
		for line := range strings.Lines(all[0].Example) {
			_, example, _ := strings.Cut(line, "tandem ")
			checkCommandLine(t, root, "the help", example)
		}
	}
}

// checkCommandLine is given what follows "tandem".
func checkCommandLine(t *testing.T, root *cobra.Command, where, line string) {
	t.Helper()
	cmd, rest, err := root.Find(strings.Fields(line))
	if err != nil {
		t.Errorf("%s: tandem %s: %v", where, line, err)
		return
	}
	for _, word := range rest {
		if name, ok := strings.CutPrefix(word, "--"); ok && name != "help" && cmd.Flag(name) == nil {
			t.Errorf("%s: %s has no flag %s", where, cmd.CommandPath(), word)
		}
	}
}

func TestInterruption(t *testing.T) {
	t.Setenv("TANDEM_HOME", t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var stderr strings.Builder
	status := execute(ctx, strings.Fields("run heat --devices none"), io.Discard, &stderr)
	if status != failed || !strings.HasSuffix(stderr.String(), "tandem: interrupted\n") {
		t.Errorf("got status %d and %q", status, stderr.String())
	}
}

func TestAnInterruptEndsACommandThatIsStuck(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	cmd := &cobra.Command{RunE: (&cli{stderr: io.Discard, interrupted: ctx.Done()}).abandonable(func(context.Context, []string) (report.Report, error) {
		interrupt()
		<-t.Context().Done()
		return nil, nil
	})}
	if err := cmd.RunE(cmd, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func shown[T any](parse func(string) (T, error), text string) string {
	v, err := parse(text)
	if err != nil {
		return "refused"
	}
	return fmt.Sprint(v)
}

func TestFlagValues(t *testing.T) {
	for text, want := range map[string]string{
		"4096": "4096", "2GB": "2000000000", "1.5 gib": "1610612736", "1e3kB": "1000000",
		"2G": "refused", "GB": "refused", "0": "refused", "-1MB": "refused", "1e30": "refused", "NaN": "refused", "NaN B": "refused",
	} {
		if got := shown(parseSize, text); got != want {
			t.Errorf("size %q: got %s, want %s", text, got, want)
		}
	}
	for text, want := range map[string]string{"1_000": "1000", "1e6": "1000000", "2.5": "refused", "-1": "refused", "1e30": "refused"} {
		if got := shown(parseCount, text); got != want {
			t.Errorf("count %q: got %s, want %s", text, got, want)
		}
	}
	for text, want := range map[string]string{"0.25, 50%": "[0.25 0.5]", "1": "[1]", "30": "refused", "nan": "refused", "0.1,": "refused"} {
		if got := shown(parseShares, text); got != want {
			t.Errorf("shares %q: got %s, want %s", text, got, want)
		}
	}
}
