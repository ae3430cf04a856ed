package cpu

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	syscpu "golang.org/x/sys/cpu"

	"github.com/tandemrt/tandem/devices/internal/kernelcache"
)

// compiler is a C compiler that takes GCC's flags.
type compiler struct {
	command  []string // an absolute path, then any arguments, as in CC="ccache gcc"
	name     string   // of the file behind any links, which often holds the version
	identity string   // changes when the compiler does; found without running it
}

// findCompiler finds the compiler that Config.Compiler describes.
func findCompiler(chosen string) (*compiler, error) {
	switch chosen = cmp.Or(chosen, os.Getenv("TANDEM_CC")); chosen {
	case "none":
		return nil, errors.New(`the C compiler is set to "none", by --cc, tandem.Compiler or TANDEM_CC`)
	case "":
	default:
		return locate(chosen)
	}
	for _, command := range []string{os.Getenv("CC"), "cc", "gcc", "clang"} {
		if cc, err := locate(command); err == nil {
			return cc, nil
		}
	}
	return nil, fmt.Errorf("no C compiler was found (looked for $CC, cc, gcc and clang); %s", compilerRemedy())
}

// changesResults matches the flags in CC that would change a kernel's results. A later flag
// does not undo them all: gcc still links the code that flushes subnormal numbers to zero.
var changesResults = regexp.MustCompile(`^(-Ofast|--?f?(fast-math|unsafe-math-optimizations)|-f(associative-math|reciprocal-math|finite-math-only|approx-func|` +
	`no-signed-zeros|no-honor-(nans|infinities)|single-precision-constant|pack-struct.*|excess-precision=.*|denormal-fp-math.*|fp-(model|eval-method)=.*)|` +
	`-m(fpmath=.*|recip.*|daz-ftz|pc32|pc64|low-precision-.*))$`)

func locate(command string) (*compiler, error) {
	words := strings.Fields(command)
	if _, err := exec.LookPath(command); err == nil || len(words) == 0 {
		words = []string{command} // a path may hold spaces
	}
	path, err := exec.LookPath(words[0])
	if err == nil {
		words[0], err = filepath.Abs(path)
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("the C compiler %q may not be run: it is not executable, or its folder is mounted noexec", command)
	} else if err != nil {
		return nil, fmt.Errorf("the C compiler %q was not found; %s", command, compilerRemedy())
	}
	words = slices.DeleteFunc(words, changesResults.MatchString)
	cc := &compiler{command: words, identity: fmt.Sprintf("%q", words)}
	for _, word := range words {
		// Behind a wrapper such as ccache, the compiler is a later word.
		if file, info, err := resolve(word); err == nil {
			cc.name = filepath.Base(file)
			cc.identity += fmt.Sprintf(" %s %d %d", file, info.Size(), info.ModTime().UnixNano())
		}
	}
	return cc, nil
}

// resolve returns the file behind the name of a program.
func resolve(program string) (string, os.FileInfo, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", nil, err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", nil, err
	}
	info, err := os.Stat(path)
	return path, info, err
}

func compilerRemedy() string {
	how := "install gcc or clang (apt install gcc)"
	switch runtime.GOOS {
	case "darwin":
		how = "install clang (xcode-select --install)"
	case "windows":
		how = "install gcc from MinGW-w64"
	}
	return how + ", or name a compiler in TANDEM_CC"
}

// flagSets returns what may follow the source on the command line, the fastest
// first. None has -ffast-math: merely loading its result makes the whole thread
// flush subnormal numbers to zero.
func flagSets() [][]string {
	plain := []string{
		"-std=c11", "-O3", "-fopenmp-simd", "-fwrapv", "-fno-fast-math", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math",
		"-Werror=implicit-function-declaration", "-fPIC", "-shared",
	}
	if runtime.GOOS == "linux" {
		// A vector function that this libmvec lacks must fail the link, not the load.
		plain = append(plain, "-Wl,--no-undefined")
	}
	native := []string{"-mcpu=native"}
	if runtime.GOARCH == "amd64" {
		native = []string{"-march=native"}
		if syscpu.X86.HasAVX512F {
			// Compilers keep to half the width, for the sake of mixed code; kernels are not that.
			native = append(native, "-mprefer-vector-width=512")
		}
	}
	var sets [][]string
	if runtime.GOOS == "linux" {
		sets = append(sets, slices.Concat(plain, native, []string{"-DTANDEM_LIBMVEC", "-lmvec", "-lm"}))
	}
	return append(sets, slices.Concat(plain, native, []string{"-lm"}), append(plain, "-lm"))
}

// key names what compile makes of a source on this processor.
func (cc *compiler) key(source string) string {
	return kernelcache.Key(source, selfTest, fmt.Sprint(flagSets()), cc.identity, thisHost().identity)
}

// build is a temporary folder that holds a source, and what the compiler makes of it.
type build struct {
	ctx context.Context
	cc  *compiler
	dir string
}

const inputFile, outputFile = "kernel.c", "kernel.out"

// newBuild makes the folder, which the caller removes.
func (t *toolchain) newBuild(cc *compiler, source string) (*build, error) {
	dir, err := t.cache.MkdirTemp("tandem-build-", false)
	if err != nil {
		return nil, err
	}
	b := &build{t.ctx, cc, dir}
	if err := os.WriteFile(filepath.Join(dir, inputFile), []byte(source), 0o600); err != nil {
		b.remove()
		return nil, fmt.Errorf("%w: %w", kernelcache.ErrNoFolder, err)
	}
	return b, nil
}

func (b *build) remove() { _ = os.RemoveAll(b.dir) } // a stray folder is no reason to fail

// run returns the compiler's log.
func (b *build) run(flags ...string) ([]byte, error) {
	cmd := b.cc.cmd(b.ctx, append([]string{inputFile, "-o", outputFile}, flags...))
	// Its own temporary files then go with the folder, even if it is killed.
	cmd.Dir, cmd.Env = b.dir, append(os.Environ(), "TMPDIR="+b.dir)
	return cmd.CombinedOutput()
}

func (b *build) output() ([]byte, error) { return os.ReadFile(filepath.Join(b.dir, outputFile)) }

// compile returns a shared library, and whether it is the best that the compiler can build for this processor. Its error holds the compiler's log.
func (t *toolchain) compile(cc *compiler, source string) (binary []byte, best bool, err error) {
	b, err := t.newBuild(cc, source+selfTest)
	if err != nil {
		return nil, false, err
	}
	defer b.remove()
	sets := flagSets()
	var log []byte
	for i, flags := range sets {
		if log, err = b.run(flags...); wasKilled(err) {
			break
		} else if err != nil {
			continue
		}
		binary, err = b.output()
		// The build is kept for good, so a failure that has passed, such as a full disk, must
		// not leave a slower one.
		lacksNative := true
		for _, faster := range sets[:i] {
			log, err := b.run(faster...)
			// The status does not tell a flag that is never accepted, as by a cross-compiler, but the log quotes it.
			if lacksNative = lacksNative && bytes.Contains(log, []byte("native")); err == nil {
				binary, err = b.output()
				return binary, true, err
			} else if wasKilled(err) {
				return nil, false, fmt.Errorf("%s: %w", cc.command[0], err)
			}
		}
		return binary, i < len(sets)-1 || lacksNative, err
	}
	if log = bytes.TrimSpace(log); len(log) > 0 {
		return nil, false, fmt.Errorf("%s: %w\n%s", cc.command[0], err, log)
	}
	return nil, false, fmt.Errorf("%s: %w", cc.command[0], err)
}

// wasKilled reports whether a signal ended the compiler, which says nothing of its flags.
// Behind a shell, the status is then 128 and the signal's number.
func wasKilled(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && (exit.ExitCode() < 0 || exit.ExitCode() > 128) || errors.Is(err, context.Canceled)
}

func (cc *compiler) cmd(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, cc.command[0], slices.Concat(cc.command[1:], args)...)
	cancelWithChildren(cmd)
	return cmd
}

// describe returns the command and, if it will say, its version.
func (cc *compiler) describe() string {
	command := strings.Join(cc.command, " ")
	out, err := cc.cmd(context.Background(), []string{"--version"}).Output()
	if version, _, _ := strings.Cut(string(out), "\n"); err == nil && version != "" {
		return command + ": " + strings.TrimSpace(version)
	}
	return command
}
