package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/format/npy"
	"github.com/tandemrt/tandem/internal/testenv"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"tandem": main}) }

func TestWithGoAlone(t *testing.T) { runScripts(t, "plain") }

func TestWithACompiler(t *testing.T) {
	testenv.Compiler(t)
	runScripts(t, "compiled")
}

func TestWithOpenCL(t *testing.T) {
	testenv.Compiler(t)
	runScripts(t, "opencl", "DEVICE="+testenv.OpenCL(t))
}

// runScripts runs a folder of testdata. In a script, $APPS is testdata/apps.
func runScripts(t *testing.T, folder string, env ...string) {
	appsDir, err := filepath.Abs("testdata/apps")
	if err != nil {
		t.Fatal(err)
	}
	for _, setting := range os.Environ() {
		for _, prefix := range []string{"OCL_", "POCL_", "CUDA_", "LD_LIBRARY_PATH=", "CC=", "TANDEM_CC="} {
			if strings.HasPrefix(setting, prefix) {
				env = append(env, setting)
			}
		}
	}
	// The race detector would otherwise sleep for a second before each exit.
	// CLBlast would take seconds to compile its kernels.
	env = append(env, "TANDEM_CLBLAST=none", "APPS="+appsDir, "XDG_CACHE_HOME="+testenv.CacheDir(t), "GORACE=atexit_sleep_ms=0")
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", folder),
		Setup: func(e *testscript.Env) error {
			e.Vars = append(append(e.Vars, env...), "TANDEM_HOME="+filepath.Join(e.WorkDir, ".home"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "json": jsonIs, "get": jsonGet, "assert": assert, "npy": npyIs,
		},
	})
}

// status N COMMAND… runs a command that must exit with status N.
func status(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// jsonAt returns the value at a path such as devices.0.id in standard output,
// which must be one object.
func jsonAt(ts *testscript.TestScript, path string) string {
	var object map[string]any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &object))
	var value any = object
	for key := range strings.SplitSeq(path, ".") {
		found := false
		switch v := value.(type) {
		case map[string]any:
			value, found = v[key]
		case []any:
			if i, err := strconv.Atoi(key); err == nil && i < len(v) {
				value, found = v[i], true
			}
		}
		if !found {
			ts.Fatalf("there is no %s in %s", key, path)
		}
	}
	text, err := json.Marshal(value)
	ts.Check(err)
	return strings.Trim(string(text), `"`)
}

// json PATH VALUE… checks values in the JSON on standard output.
func jsonIs(ts *testscript.TestScript, _ bool, args []string) {
	for ; len(args) > 0; args = args[2:] {
		if got := jsonAt(ts, args[0]); got != args[1] {
			ts.Fatalf("%s is %s, want %s", args[0], got, args[1])
		}
	}
}

// get VARIABLE PATH… keeps values of the JSON on standard output.
func jsonGet(ts *testscript.TestScript, _ bool, args []string) {
	for ; len(args) > 0; args = args[2:] {
		ts.Setenv(args[0], jsonAt(ts, args[1]))
	}
}

// assert EXPRESSION… checks a condition.
func assert(ts *testscript.TestScript, _ bool, args []string) {
	syntax, err := expr.Parse(strings.Join(args, " "))
	ts.Check(err)
	condition, err := expr.NewScope().Number(syntax)
	ts.Check(err)
	if v, err := condition.Eval(new(expr.Env)); err != nil || v.Float64() == 0 {
		ts.Fatalf("%s does not hold (%v)", syntax, err)
	}
}

// npy FILE 'TYPE [SHAPE] [ELEMENTS]' checks a file.
func npyIs(ts *testscript.TestScript, _ bool, args []string) {
	info, err := npy.Open(ts.MkAbs(args[0]))
	ts.Check(err)
	elements := make([]float64, info.Len)
	ts.Check(npy.Read(ts.MkAbs(args[0]), elements))
	if got := fmt.Sprint(info.Type, " ", info.Shape, elements); got != args[1] {
		ts.Fatalf("%s holds %s, want %s", args[0], got, args[1])
	}
}
