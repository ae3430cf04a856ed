package api

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/internal/testenv"
)

const module = "github.com/tandemrt/tandem"

// shell runs commands in a folder outside the checkout.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T, env ...string) shell {
	return shell{t, t.TempDir(), append(append(os.Environ(), "TANDEM_HOME="+t.TempDir(), "GOWORK=off"), env...)}
}

func (s shell) run(line ...string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), line[0], line[1:]...)
	cmd.Dir, cmd.Env = s.dir, s.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", strings.Join(line, " "), err, out)
	}
	return string(out)
}

func (s shell) expect(want string, line ...string) {
	s.t.Helper()
	if out := s.run(line...); !strings.Contains(out, want) {
		s.t.Errorf("%s did not print %q, but\n%s", strings.Join(line, " "), want, out)
	}
}

func checkout(t *testing.T) string {
	path, err := filepath.Abs("..")
	must(t, err)
	return path
}

func TestGoModReplacesNothing(t *testing.T) {
	if out := newShell(t).run("go", "-C", checkout(t), "list", "-m", "-f", "{{with .Replace}}{{.Path}}{{end}}", "all"); strings.TrimSpace(out) != "" {
		t.Errorf("go install refuses a module that replaces %s", out)
	}
}

func TestABuiltBinaryNeedsNothingElse(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	binary := filepath.Join(s.dir, "tandem.exe")
	s.run("go", "-C", checkout(t), "build", "-o", binary, "./cmd/tandem")
	s.env = append(s.env, "PATH=", "CC=", "TANDEM_CC=")
	s.expect("verified", binary, "run", "blackscholes", "--set", "n=1000", "--verify")
	s.expect("mirage", binary, "simulate", "cholesky", "--platform", "mirage")
}

// The working tree is tagged in a repository of its own, which git reads in the place of the
// module's address. A new module cache keeps that made-up release out of the user's.
func TestInstallingAndDependingOnARelease(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "git", "git")
	testenv.Compiler(t)
	const version = "v0.0.1"
	repository, bin := t.TempDir(), t.TempDir()
	s := newShell(t, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	git := []string{"git", "--git-dir", repository, "--work-tree", checkout(t), "-c", "user.name=test", "-c", "user.email=test@example.com"}
	s.run("git", "init", "--bare", repository)
	for _, args := range [][]string{{"add", "--all"}, {"commit", "-m", "Release"}, {"tag", version}} {
		s.run(append(git, args...)...)
	}

	usual := strings.Split(strings.TrimSpace(s.run("go", "env", "GOMODCACHE", "GOPROXY")), "\n")
	s.env = append(s.env,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url."+fileURL(repository)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module, "GIT_ALLOW_PROTOCOL=file",
		"GONOPROXY="+module, "GOPROXY="+fileURL(filepath.Join(usual[0], "cache", "download"))+","+usual[1], "GOSUMDB=off",
		"GOMODCACHE="+t.TempDir(), "GOBIN="+bin,
		"GOFLAGS=-modcacherw -ldflags=-w '-gcflags=github.com/...=-N -l -dwarf=false' '-gcflags=gonum.org/...=-N -l -dwarf=false'") // these halve the time
	s.run("go", "install", module+"/cmd/tandem@"+version)
	tandem := filepath.Join(bin, "tandem")
	s.expect(version, tandem, "--version")
	s.run(tandem, "init")
	s.expect("bit-equal", tandem, "run", ".", "--set", "n=64", "--verify")

	s.run("go", "mod", "tidy")
	s.expect(version, "go", "list", "-m", module)
	s.expect(module+"/cmd/tandem", "go", "list", "tool")
	s.expect("cooled to 0.00633", "go", "run", ".")
}

func fileURL(path string) string {
	return "file:///" + strings.TrimPrefix(filepath.ToSlash(path), "/")
}
