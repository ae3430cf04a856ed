//go:build unix

package cpu_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	syscpu "golang.org/x/sys/cpu"

	"github.com/tandemrt/tandem/devices/cpu"
	"github.com/tandemrt/tandem/internal/testenv"
)

// script is a compiler that counts its runs. Its path holds a space.
type script struct{ path string }

const realCompiler = `exec "$(command -v cc || command -v gcc || command -v clang)" "$@"`

func newScript(t *testing.T, body string) script {
	s := script{filepath.Join(t.TempDir(), "my cc")}
	s.write(t, body)
	return s
}

func (s script) write(t *testing.T, body string) {
	must(t, os.WriteFile(s.path, []byte("#!/bin/sh\necho >>\"$0.runs\"\n"+body+"\n"), 0o700))
}

func (s script) runs() int {
	lines, _ := os.ReadFile(s.path + ".runs") // absent until the first run
	return len(lines)
}

// answer builds and runs a body on a new device, and returns out[0] and the notes.
func answer(t *testing.T, config cpu.Config, body string) (int64, []string) {
	t.Helper()
	d, notes := open(t, config)
	out := []int64{0}
	_, err := build(t, d, program(body), "c").Run(launchOn(out))
	must(t, err)
	must(t, d.Close())
	return out[0], *notes
}

func TestCache(t *testing.T) {
	testenv.Compiler(t)
	cc := newScript(t, realCompiler)
	config := cpu.Config{Compiler: cc.path, CacheDir: filepath.Join(t.TempDir(), "kernels")}
	step := func(what string, value int64, compiles bool, wantNotes int) {
		t.Helper()
		before := cc.runs()
		got, notes := answer(t, config, fmt.Sprintf("out[0] = %d;", value))
		if got != value || (cc.runs() > before) != compiles || len(notes) != wantNotes {
			t.Errorf("%s: got %d after %d runs of the compiler, with the notes %q", what, got, cc.runs()-before, notes)
		}
	}
	step("cold", 1, true, 0)
	step("warm", 1, false, 0)
	for _, length := range []int64{0, 2000} {
		libraries, err := filepath.Glob(filepath.Join(config.CacheDir, "*.so"))
		must(t, err)
		must(t, os.Truncate(libraries[0], length))
		step("cut short", 1, true, 1)
		step("mended", 1, false, 0)
	}
	step("another source", 2, true, 0)
	cc.write(t, "# a new version\n"+realCompiler)
	step("another compiler", 2, true, 0)
	must(t, os.Chmod(config.CacheDir, 0o777))
	step("a folder that others can write", 2, true, 1)
}

func TestConcurrentBuildsCompileOnce(t *testing.T) {
	testenv.Compiler(t)
	cc := newScript(t, realCompiler)
	answer(t, cpu.Config{Compiler: cc.path}, "")
	once := cc.runs()

	d, _ := open(t, cpu.Config{Compiler: cc.path})
	var all sync.WaitGroup
	for range 16 {
		all.Go(func() {
			if _, err := d.Build(program("")); err != nil {
				t.Error(err)
			}
		})
	}
	if all.Wait(); cc.runs() != 2*once {
		t.Errorf("the compiler ran %d times, want %d", cc.runs()-once, once)
	}
}

func TestFlagsGiveWay(t *testing.T) {
	testenv.Compiler(t)
	t.Run("a function that libmvec lacks", func(t *testing.T) {
		if got, _ := answer(t, cpu.Config{}, "#ifdef TANDEM_LIBMVEC\nvoid absent(void); absent();\n#endif\nout[0] = 1;"); got != 1 {
			t.Errorf("got %d", got)
		}
	})
	t.Run("no native target", func(t *testing.T) {
		cc := newScript(t, "case \"$*\" in *=native*) exit 1;; esac\n"+realCompiler)
		config := cpu.Config{Compiler: cc.path, CacheDir: filepath.Join(t.TempDir(), "kernels")}
		for range 2 { // the slower build is not kept, so the second device tries again
			if got, notes := answer(t, config, "out[0] = 1;"); got != 1 || len(notes) != 1 {
				t.Errorf("got %d, with the notes %q", got, notes)
			}
		}
	})
}

func TestAPassingFailureLeavesNoSlowerBuild(t *testing.T) {
	testenv.Compiler(t)
	for name, failure := range map[string]string{"an error": "exit 1", "an interrupt": "kill -TERM $$"} {
		// It fails once. FLAGS tells the sets of flags apart.
		cc := newScript(t, `[ "$(wc -l <"$0.runs")" -eq 1 ] && `+failure+"\n"+realCompiler+` -DFLAGS=$#`)
		config := cpu.Config{Compiler: cc.path, CacheDir: filepath.Join(t.TempDir(), "kernels")}
		d, _ := open(t, config)
		if _, err := d.Build(program("out[0] = FLAGS;")); (err != nil) != (name == "an interrupt") {
			t.Errorf("after %s: %v", name, err)
		}
		kept, _ := answer(t, config, "out[0] = FLAGS;")
		if fresh, _ := answer(t, config, "out[0] = FLAGS; // another source"); kept != fresh {
			t.Errorf("after %s, the cached build had %d arguments, and a fresh one %d", name, kept, fresh)
		}
	}
}

func TestFlagsInCCChangeNoResult(t *testing.T) {
	testenv.Compiler(t)
	const body = `volatile double one = 1, tiny = 0x1p-1060; double x = one, zero = x - one;
out[0] = ((x + 0x1p60) - 0x1p60 == 0) + 2 * (tiny * x > 0) + 4 * (zero / zero != zero / zero) + 8 * (x * 0.1 != 0.1f);`
	wrapper := newScript(t, `exec cc -ffinite-math-only -fassociative-math -fno-signed-zeros "$@"`)
	for _, command := range []string{"cc -ffast-math", "cc -Ofast", "cc -funsafe-math-optimizations -fsingle-precision-constant", wrapper.path} {
		if got, _ := answer(t, cpu.Config{Compiler: command}, body); got != 15 {
			t.Errorf("%s: got %04b", command, got)
		}
	}
}

func TestAWrapperThatChangesResultsIsNotUsed(t *testing.T) {
	testenv.Compiler(t)
	all := []string{"-ffast-math", "-Ofast", "-funsafe-math-optimizations", "-ffinite-math-only", "-freciprocal-math", "-fno-signed-zeros"}
	if syscpu.X86.HasFMA {
		all = append(all, "-ffp-contract=fast")
	}
	for _, flag := range all {
		d, notes := open(t, cpu.Config{Compiler: newScript(t, realCompiler+" "+flag).path})
		build(t, d, withLoop(program("out[0] = 1;")), "go")
		mentions(t, fmt.Sprint(*notes), "Go loops", "changes floating-point results")
	}
}

func TestUnusableCompilerIsOneNote(t *testing.T) {
	for want, compiler := range map[string]string{
		`"none"`:              "none",
		`"absent-cc" was not`: "absent-cc",
		"out of order":        newScript(t, "echo out of order; exit 1").path,
		"trivial kernel":      newScript(t, `echo for another machine >"$3"`).path,
	} {
		d, notes := open(t, cpu.Config{Compiler: compiler})
		build(t, d, withLoop(program("out[0] = 1;")), "go")
		runs := script{compiler}.runs()
		build(t, d, withLoop(program("out[0] = 2;")), "go")
		if len(*notes) != 1 || (script{compiler}).runs() != runs {
			t.Fatalf("%s was tried again, or made the notes %q", compiler, *notes)
		}
		_, err := d.Compiler()
		mentions(t, (*notes)[0], "Go loops", want, "TANDEM_CC")
		if mentions(t, fmt.Sprint(err), want); strings.Contains(fmt.Sprint(err), "install") != (compiler == "absent-cc") {
			t.Errorf("%s: the remedy does not fit: %v", compiler, err)
		}
	}
}

func TestAnUnusableTMPDIRCostsNoSpeed(t *testing.T) {
	testenv.Compiler(t)
	t.Setenv("TMPDIR", os.DevNull)
	if got, notes := answer(t, cpu.Config{}, "out[0] = 1;"); got != 1 || notes != nil {
		t.Errorf("got %d, with the notes %q", got, notes)
	}
}

func TestStoppingTheCompilersEndsABuild(t *testing.T) {
	started := filepath.Join(t.TempDir(), "started")
	must(t, syscall.Mkfifo(started, 0o600))
	d, notes := open(t, cpu.Config{Compiler: newScript(t, "(echo >'"+started+"'; sleep 1000)").path})
	go func() {
		_, _ = os.ReadFile(started) // which returns once the compiler's child runs
		d.StopCompilers()
	}()
	if _, err := d.Build(withLoop(program(""))); err == nil || *notes != nil {
		t.Errorf("got %v, with the notes %q", err, *notes)
	}
}

func TestChoiceOfCompiler(t *testing.T) {
	bin := t.TempDir()
	for _, name := range []string{"configured", "tandem-cc", "env-cc", "gcc", "clang"} {
		script{filepath.Join(bin, name)}.write(t, "")
	}
	t.Setenv("PATH", bin)
	for _, c := range []struct{ configured, tandemCC, cc, want string }{
		{"configured", "tandem-cc", "env-cc", "configured"},
		{"", "tandem-cc", "env-cc", "tandem-cc"},
		{"", "", "env-cc -m64", "env-cc"},
		{"", "", "env-cc clang", "clang"},
		{"", "", "absent", "gcc"},
		{"", "absent", "", "go"},
		{"", "none", "env-cc", "go"},
	} {
		t.Setenv("TANDEM_CC", c.tandemCC)
		t.Setenv("CC", c.cc)
		if d, _ := open(t, cpu.Config{Compiler: c.configured}); !strings.HasPrefix(d.Info().Driver, c.want) {
			t.Errorf("%+v: the driver is %s", c, d.Info().Driver)
		}
	}
}

func TestCompilerIsDescribed(t *testing.T) {
	testenv.Compiler(t)
	cc := newScript(t, "[ \"$1\" = --version ] && printf 'mine 1.2\\nno warranty\\n' && exit\n"+realCompiler)
	d, _ := open(t, cpu.Config{Compiler: cc.path})
	if got, err := d.Compiler(); got != cc.path+": mine 1.2" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
