package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/internal/testenv"
)

// smallApps give the same bits however they are spread.
var smallApps = map[string]string{
	"cholesky": "cholesky --set n=200 --set tile=32",
	"heat":     "heat --set n=150 --set steps=6",
	"resumed":  "heat --set n=24 --set steps=2000",
	"nqueens":  "nqueens --set n=10",
	"sort":     "sort --set n=100000 --set grain=2000",
}

func runLine(app string, more ...string) []string {
	return slices.Concat(strings.Fields("tandem run --json --devices none --cc none --cpus 1 "+app), more)
}

// finish runs a command that must exit with a status.
func finish(t *testing.T, cmd *exec.Cmd, status int) (stdout []byte, stderr string) {
	t.Helper()
	var messages strings.Builder
	cmd.Env, cmd.Stderr = append(cmd.Environ(), "TANDEM_HOME="+t.TempDir(), "GORACE=atexit_sleep_ms=0"), &messages
	stdout, err := cmd.Output()
	if cmd.ProcessState.ExitCode() == 77 {
		t.Skipf("network namespaces cannot be joined here: %s", &messages)
	}
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%s\nended with %v, want status %d:\n%s%s", cmd, err, status, stdout, &messages)
	}
	return stdout, messages.String()
}

type rankReport struct {
	Host     string
	Received int `json:"bytes_received"`
	Devices  []struct{ Tasks int }
}

// sameAsAlone runs an app as a job, and compares its outputs with those of one process.
func sameAsAlone(t *testing.T, app string, ranks int, job func(line []string) *exec.Cmd) (_ []rankReport, stderr string) {
	t.Helper()
	alone, spread := t.TempDir(), t.TempDir()
	line := runLine(smallApps[app], "--out", alone)
	finish(t, exec.CommandContext(t.Context(), line[0], line[1:]...), 0)
	stdout, stderr := finish(t, job(runLine(smallApps[app], "--out", spread, "--verify")), 0)
	var result struct{ Ranks []rankReport }
	if err := json.Unmarshal(stdout, &result); err != nil || len(result.Ranks) != ranks {
		t.Fatalf("the job must print one result with %d ranks: %v\n%s", ranks, err, stdout)
	}
	files, err := os.ReadDir(alone)
	if err != nil || len(files) == 0 {
		t.Fatalf("one process wrote %v, %v", files, err)
	}
	for _, file := range files {
		want, _ := os.ReadFile(filepath.Join(alone, file.Name())) // if it cannot be read, they differ
		if got, err := os.ReadFile(filepath.Join(spread, file.Name())); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s differs from that of one process (%v)", file.Name(), err)
		}
	}
	// The others' shares follow from timings.
	for rank, r := range result.Ranks {
		if r.Devices[0].Tasks == 0 && app == "cholesky" {
			t.Errorf("rank %d did nothing", rank)
		}
	}
	return result.Ranks, stderr
}

func TestRanksGiveWhatOneProcessDoes(t *testing.T) {
	t.Parallel()
	testenv.EachLauncher(t, func(t *testing.T, l testenv.Launcher) {
		for i, app := range map[string][]string{"mpich": {"sort", "heat", "cholesky"}, "openmpi": {"cholesky", "nqueens", "heat"}}[l.Name] {
			t.Run(fmt.Sprint(app, "-", i+2), func(t *testing.T) {
				t.Parallel()
				sameAsAlone(t, app, i+2, func(line []string) *exec.Cmd { return l.Command(t, i+2, line...) })
			})
		}
	})
}

func TestRanksPassMoreThanTheirLimitsHold(t *testing.T) {
	t.Parallel()
	testenv.EachLauncher(t, func(t *testing.T, l testenv.Launcher) {
		limited := []string{"--host-memory", "32KiB", "--checkpoint", filepath.Join(t.TempDir(), "c"), "--checkpoint-every", "0s"}
		sameAsAlone(t, "heat", 2, func(line []string) *exec.Cmd { return l.Command(t, 2, append(line, limited...)...) })
	})
}

func TestRanksInTwoNetworkNamespaces(t *testing.T) {
	t.Parallel()
	unshare := []string{"unshare", "--net", "--uts", "--mount", "--pid", "--kill-child", "--mount-proc"}
	if os.Getuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	if _, err := exec.LookPath("ip"); err != nil {
		testenv.Missing(t, "this test needs ip (apt install iproute2)")
	}
	if out, err := exec.CommandContext(t.Context(), unshare[0], append(unshare[1:], "true")...).CombinedOutput(); err != nil {
		t.Skipf("there is no right to make namespaces: %v: %s", err, out)
	}
	testenv.EachLauncher(t, func(t *testing.T, l testenv.Launcher) {
		dir := t.TempDir()
		agent, count := filepath.Join(dir, "agent"), filepath.Join(dir, "count")
		l.Before = slices.Concat([]string{"env", "AGENT=" + agent, "COUNT=" + count}, unshare, []string{"sh", "testdata/namespaces.sh"})
		l.Env = append(l.Env, "UCX_TLS=self,tcp", "UCX_NET_DEVICES=wire",
			"OMPI_MCA_btl=self,tcp", "OMPI_MCA_btl_tcp_if_include=wire", "OMPI_MCA_oob_tcp_if_include=wire", "OMPI_MCA_plm_rsh_agent="+agent)
		if l.Args = append(l.Args, "--host", "10.0.0.1,10.0.0.2"); l.Name == "mpich" {
			l.Args = []string{"-launcher", "rsh", "-launcher-exec", agent, "-localhost", "10.0.0.1", "-hosts", "10.0.0.1,10.0.0.2"}
		}
		ranks, _ := sameAsAlone(t, "cholesky", 2, func(line []string) *exec.Cmd { return l.Command(t, 2, line...) })
		text, err := os.ReadFile(count)
		crossed, countErr := strconv.Atoi(strings.TrimSpace(string(text)))
		if ranks[1].Host != "10.0.0.2" || ranks[0].Received == 0 || crossed < ranks[0].Received {
			t.Errorf("%d bytes crossed between the ranks %+v (%v)", crossed, ranks, errors.Join(err, countErr))
		}
	})
}

func TestAJobWithAKilledRankResumes(t *testing.T) {
	t.Parallel()
	launchers, saved := testenv.Launchers(), filepath.Join(t.TempDir(), "saved")
	line := runLine(smallApps["resumed"], "--checkpoint", saved, "--checkpoint-every", "0s")
	// The first checkpoint may have no round behind it.
	const killed = `(until [ -e "$0" ]; do sleep 0.005; done; first=$(cksum <"$0")
		while [ "$(cksum <"$0")" = "$first" ]; do sleep 0.005; done; kill -9 $$) & exec "$@"`
	_, said := finish(t, launchers[0].Command(t, 2, slices.Concat(line, []string{":", "-n", "1", "sh", "-c", killed, saved}, line)...), 9)
	if _, err := os.Stat(saved); err != nil || !regexp.MustCompile(`rank 2 .* was killed by signal 9`).MatchString(said) {
		t.Fatalf("the job said %q, and its checkpoint: %v", said, err)
	}
	_, said = sameAsAlone(t, "resumed", 2, func(line []string) *exec.Cmd {
		return launchers[1].Command(t, 2, append(line, "--checkpoint", saved)...)
	})
	if strings.Count(said, "resuming from") != 1 {
		t.Errorf("the second job said %q", said)
	}
}

func TestOneRanksMistakeEndsTheJob(t *testing.T) {
	t.Parallel()
	heat := smallApps["heat"]
	for i, c := range []struct {
		name, second, want string
		status             int
	}{
		{"app", "absent.yaml", "rank 1: there is no file absent.yaml", badInput},
		{"flag", heat + " --absent", "rank 1: unknown flag", badInput},
		{"device", heat + " --devices cpu", `rank 1: the CPU is always used`, badInput},
		{"program", heat + " --set steps=8", "the param steps is 6 on rank 0, and 8 on rank 1", badInput},
		{"another app", "cg --set n=9", "the app is heat on rank 0, and cg on rank 1", badInput},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			line := slices.Concat(runLine(heat), []string{":", "-n", "1"}, runLine(c.second))
			stdout, stderr := finish(t, testenv.Launchers()[i%2].Command(t, 1, line...), c.status)
			var result struct{ Error string }
			if err := json.NewDecoder(bytes.NewReader(stdout)).Decode(&result); err != nil || !strings.Contains(result.Error, c.want) || strings.Count(stderr, c.want) != 1 {
				t.Errorf("the job must say %q once, and said:\n%s%s", c.want, stdout, stderr)
			}
		})
	}
}

func TestRanksThatSeeDifferentInputsNameTheFile(t *testing.T) {
	t.Parallel()
	var line []string
	for rank := range 2 {
		dir := t.TempDir()
		const header = "{'descr': '|i1', 'fortran_order': False, 'shape': (40000000,)}\n"
		elements := make([]byte, 40e6)
		elements[100e3] = byte(rank)
		if err := errors.Join(
			os.WriteFile(filepath.Join(dir, "x.npy"), fmt.Appendf(nil, "\x93NUMPY\x01\x00%c\x00%s%s", len(header), header, elements), 0o666),
			os.WriteFile(filepath.Join(dir, "app.yaml"), []byte("arrays: {x: {file: x.npy}}\nrun: [sync: x]"), 0o666),
		); err != nil {
			t.Fatal(err)
		}
		line = slices.Concat(line, []string{":", "-n", "1"}, runLine("", dir))
	}
	if _, said := finish(t, testenv.Launchers()[0].Command(t, 1, line[3:]...), badInput); !strings.Contains(said, "the file x.npy is") {
		t.Errorf("the job said %q", said)
	}
}
