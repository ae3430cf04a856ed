//go:build linux

package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/internal/testenv"
)

const root = "../.."

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

// machine is an unpacked pack, and the folder of its output.
type machine struct {
	dir string
	env []string
}

func unpack(t *testing.T, pack string, env ...string) machine {
	m := machine{t.TempDir(), env}
	if out, err := exec.Command(testenv.Program(t, "tar", "tar"), "xzf", pack, "-C", m.dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return m
}

// run runs the script, which must end with a status and print lines that start as the patterns do.
func (m machine) run(t *testing.T, args []string, status int, patterns ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(m.dir, packFolder, "run.sh"), args...)
	cmd.Env = append(append(os.Environ(), "OUT="+m.dir), m.env...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		t.Errorf("%s: want status %d, got %v\n%s", args, status, err, out)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + pattern).Match(out) {
			t.Errorf("%s: nothing matches %q in\n%s", args, pattern, out)
		}
	}
	return string(out)
}

// withFakes packs the real script and sources, and testdata/fake.sh in place of each binary.
func withFakes(t *testing.T, env ...string) machine {
	files, err := sources(root)
	must(t, err)
	for name := range binaries {
		files["bin/"+name] = "testdata/fake.sh"
	}
	content, err := archive(files, maxPackBytes)
	must(t, err)
	pack := filepath.Join(t.TempDir(), "pack.tar.gz")
	must(t, os.WriteFile(pack, content, 0o600))
	return unpack(t, pack, append([]string{"TANDEM_TEST_REHEARSE=", "VIRTUAL_ENV=/none", "CARD=NVIDIA H100 (also opencl:1)"}, env...)...)
}

func TestAPackOverTheLimitIsRefused(t *testing.T) {
	if _, err := archive(map[string]string{"run.sh": "run.sh"}, 100); err == nil || !strings.Contains(err.Error(), "the limit is 100") {
		t.Errorf("got %v", err)
	}
	if _, err := pack(t.Context(), t.TempDir(), "unused"); err == nil || !strings.Contains(err.Error(), "root of the repository") {
		t.Errorf("outside the repository, got %v", err)
	}
}

func TestTheScriptGoesOnAfterFailures(t *testing.T) {
	m := withFakes(t, "FAILS=*heat*cuda:0*only-gpu", "IDLE=*heat*opencl:1*--split*")
	m.run(t, []string{"verify", "heat|/matvec"}, 1, `FAIL  cuda heat alone \(status 1: tandem: wrong`, "FAIL  opencl heat split .it printed nothing like",
		"pass  cuda heat split", "pass  opencl heat automatic", "pass  opencl .*/matvec alone", "verify: 11 passed, 2 failed")
	m.run(t, []string{"check", "conformance|corpus"}, 0, "pass  conformance cuda", "pass  corpus opencl")
	m.run(t, []string{"everything"}, 2, "Usage")
	if log := read(t, m.dir, "verify.log"); !strings.Contains(log, "run heat --verify --devices cuda:0") {
		t.Errorf("the log lacks a command:\n%s", log)
	}
}

func TestTheScriptStopsAStepThatHangs(t *testing.T) {
	m := withFakes(t, "HANGS=*OnARealCard*", "LIMIT_PERCENT=9")
	m.run(t, []string{"check", "sensors|runtime opencl"}, 1, `FAIL  sensors \(stopped after 1 s`, "pass  runtime opencl")
}

func TestOnlyWhatPassedOnARealCardGivesFigures(t *testing.T) {
	m := withFakes(t, "FAILS=*GPUPlain*")
	m.run(t, []string{"time"}, 1, "FAIL  GPUPlain cuda", "pass  GPUApps opencl")
	figures := read(t, m.dir, "figures.txt")
	if !strings.Contains(figures, "--- SKIP: BenchmarkGPUPlain/cuda\n") || strings.Count(figures, "BenchmarkFake") != strings.Count(read(t, "run.sh"), "\n\tmeasure ")-1 {
		t.Errorf("the figures are\n%s", figures)
	}
	m.env = append(m.env, "CARD=Stand-in 0")
	m.run(t, []string{"time"}, 1, "FAIL  cuda .it reaches no real card", "FAIL  opencl ")
	if figures := read(t, m.dir, "figures.txt"); strings.Contains(figures, "BenchmarkFake") {
		t.Errorf("the stand-in gave\n%s", figures)
	}
}

// TestRehearsal runs all of a real pack on the stand-in for CUDA and on PoCL.
func TestRehearsal(t *testing.T) {
	if os.Getenv("TANDEM_TEST_LONG") == "" {
		t.Skip("this takes minutes: set TANDEM_TEST_LONG")
	}
	testenv.OpenCLCPU(t)
	out := filepath.Join(t.TempDir(), "pack.tar.gz")
	_, err := pack(t.Context(), root, out)
	must(t, err)
	m := unpack(t, out, append(testenv.StandInEnv(t), "TANDEM_TEST_REHEARSE=1", "LIMIT_PERCENT=1000", "PATH="+pathWithoutGo(t),
		"STANDIN_CARDS=1", "TANDEM_CLBLAST=none", "POCL_WORK_GROUP_SPECIALIZATION=0")...)
	for _, part := range []string{"check", "verify", "time"} {
		t.Log(m.run(t, []string{part}, 0, "pass  .*cuda", "pass  .*opencl"))
	}

	// The page must refuse these figures, and take them once they are forged to be a card's.
	figures, page := read(t, m.dir, "figures.txt"), read(t, root, "results", "gpu.md")
	if got, err := regenerated(t, page, "gpu: a card\n"+figures); err == nil || got != page {
		t.Errorf("a rehearsal gave %v, and the page\n%s", err, got)
	}
	got, err := regenerated(t, page, "gpu: a card\n"+strings.ReplaceAll(figures, "/rehearsal-", "/"))
	if filled := strings.Count(got, "with a card."); err != nil || filled != strings.Count(page, "<!-- hardware")-strings.Count(figures, "--- SKIP") {
		t.Errorf("forged figures gave %v, and the page\n%s", err, got)
	}
}

// pathWithoutGo returns a folder with all other programs of the PATH.
func pathWithoutGo(t *testing.T) string {
	dir := t.TempDir()
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(folder) // a PATH may name what is not there
		for _, entry := range entries {
			if name := entry.Name(); name != "go" && name != "compute-sanitizer" { // which needs the real driver
				if err := os.Symlink(filepath.Join(folder, name), filepath.Join(dir, name)); !errors.Is(err, os.ErrExist) {
					must(t, err)
				}
			}
		}
	}
	return dir
}

// regenerated returns what regenerate makes of a copy of the page.
func regenerated(t *testing.T, page, figures string) (string, error) {
	dir := t.TempDir()
	program := filepath.Join(dir, "regenerate")
	must(t, errors.Join(build(t.Context(), root, "./benchmarks/regenerate", program), os.Mkdir(filepath.Join(dir, "results"), 0o700),
		os.WriteFile(filepath.Join(dir, "results", "gpu.md"), []byte(page), 0o600), os.WriteFile(filepath.Join(dir, "figures.txt"), []byte(figures), 0o600)))
	cmd := exec.CommandContext(t.Context(), program, "--from", "figures.txt", "gpu")
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	return read(t, dir, "results", "gpu.md"), err
}
