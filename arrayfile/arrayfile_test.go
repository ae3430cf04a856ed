package arrayfile_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/arrayfile"
	"github.com/tandemrt/tandem/internal/format/npy"
	k "github.com/tandemrt/tandem/internal/testkernels"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, options ...tandem.Option) *tandem.Runtime {
	rt, err := tandem.Open(append(options, tandem.Home(""), tandem.Devices("none"), tandem.Compiler("none"), tandem.CPUs(2))...)
	must(t, err)
	t.Cleanup(func() { must(t, rt.Close()) })
	return rt
}

const rows, cols = 40, 50

// numbered writes a matrix whose elements count up in row-major order.
func numbered(t *testing.T, fortran bool, order binary.AppendByteOrder) string {
	header := fmt.Sprintf("{'descr': '%si4', 'fortran_order': %s, 'shape': (%d, %d)}\n",
		map[bool]string{true: ">", false: "<"}[order == binary.BigEndian], map[bool]string{true: "True", false: "False"}[fortran], rows, cols)
	content := append([]byte{0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, byte(len(header)), 0}, header...)
	for p := range uint32(rows * cols) {
		if fortran {
			p = p%rows*cols + p/rows
		}
		content = order.AppendUint32(content, p)
	}
	path := filepath.Join(t.TempDir(), "a.npy")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func expectFile(t *testing.T, path string, want func(i, j int) int) {
	t.Helper()
	got := make([]int, rows*cols)
	must(t, npy.Read(path, got))
	for p, x := range got {
		if x != want(p/cols, p%cols) {
			t.Fatalf("element (%d, %d) is %d, want %d", p/cols, p%cols, x, want(p/cols, p%cols))
		}
	}
}

func unchanged(i, j int) int { return i*cols + j }

func TestAFileIsWrittenAtCommitAndNotBefore(t *testing.T) {
	for _, limit := range []int64{0, 1000} {
		for _, fortran := range []bool{false, true} {
			for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
				path, rt := numbered(t, fortran, order), open(t)
				if limit > 0 {
					rt = open(t, tandem.HostMemory(limit), tandem.Spill(t.TempDir()))
				}
				f, err := arrayfile.Open[int32](path)
				must(t, err)
				must(t, rt.Run(t.Context(), k.Raise(f.Slice(array.All, array.Span(0, 30)), 1)))
				if fortran {
					must(t, rt.Close())
				}
				expectFile(t, path, unchanged)
				must(t, f.Commit(t.Context()))
				expectFile(t, path, func(i, j int) int {
					if j < 30 {
						return unchanged(i, j) + i + j + 1
					}
					return unchanged(i, j)
				})
			}
		}
	}
}

func TestOnlyWhatIsNeededIsReadAndAChangedFileIsRefused(t *testing.T) {
	path, rt, ctx := numbered(t, false, binary.LittleEndian), open(t), t.Context()
	f, err := arrayfile.Open[int32](path)
	must(t, err)
	row := array.New[int32](cols)
	must(t, rt.Run(ctx, tandem.Copy(row, f.Slice(array.Index(1)))))
	must(t, os.WriteFile(path, []byte("other"), 0o600))
	if x, err := f.At(ctx, 1, 2); x != cols+2 || err != nil {
		t.Errorf("an element that was read: %d, %v", x, err)
	}
	if _, err := f.At(ctx, 2, 2); err == nil || !strings.Contains(err.Error(), "a.npy: the file has changed") {
		t.Errorf("one that was not: %v", err)
	}
	must(t, f.Commit(ctx))
	if content, _ := os.ReadFile(path); string(content) != "other" {
		t.Error("an array that was only read was written")
	}
}

func TestAFailedRunLeavesTheFile(t *testing.T) {
	path, rt := numbered(t, false, binary.LittleEndian), open(t)
	f, err := arrayfile.Open[int32](path)
	must(t, err)
	errHalfway := errors.New("halfway")
	type args struct{ a tandem.InOut[int32] }
	fail := tandem.NewCodelet("fail", func(_ context.Context, a args) error {
		clear(a.a.Elements()[:10])
		return errHalfway
	})
	rt.Submit(t.Context(), fail.Call(args{tandem.Write(f.Array)}))
	if err := f.Commit(t.Context()); !errors.Is(err, errHalfway) {
		t.Errorf("got %v", err)
	}
	expectFile(t, path, unchanged)
}

func TestAProgramThatEndsEarlyLeavesTheFile(t *testing.T) {
	path, rt := numbered(t, false, binary.LittleEndian), open(t)
	update := func(outcome error) error {
		f, err := arrayfile.Open[int32](path)
		must(t, err)
		defer f.Free()
		if err := rt.Run(t.Context(), tandem.Seq(tandem.Fill(f.Array, 7), tandem.Host(func(context.Context) error { return outcome }))); err != nil {
			return err
		}
		return f.Commit(t.Context())
	}
	if err := update(os.ErrClosed); !errors.Is(err, os.ErrClosed) {
		t.Errorf("got %v", err)
	}
	expectFile(t, path, unchanged)
	must(t, os.Chmod(path, 0o444))
	if err := update(nil); !errors.Is(err, tandem.ErrInvalid) || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("got %v", err)
	}
	expectFile(t, path, unchanged)
	must(t, os.Chmod(path, 0o644))
	must(t, update(nil))
	expectFile(t, path, func(_, _ int) int { return 7 })
}

func TestCreateAndOpenCheckAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new.npy")
	f, err := arrayfile.Create[int32](path, rows, cols)
	must(t, err)
	must(t, f.Slice(array.Index(0)).Write(t.Context(), slices.Repeat([]int32{1}, cols)))
	must(t, f.Commit(t.Context()))
	expectFile(t, path, func(i, _ int) int { return max(0, 1-i) })

	_, wrongType := arrayfile.Open[float32](path)
	_, missing := arrayfile.Open[int32](path + "x")
	_, noFolder := arrayfile.Create[int32](filepath.Join(path+"x", "a.npy"), 1)
	for want, err := range map[string]error{"holds int32, and not float32": wrongType, "new.npyx:": missing, "write " + path + "x": noFolder} {
		if !errors.Is(err, tandem.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFileHasOneWriterAtATime(t *testing.T) {
	path, ctx := numbered(t, false, binary.LittleEndian), t.Context()
	link := filepath.Join(t.TempDir(), "link.npy")
	must(t, os.Symlink(path, link))
	first, err := arrayfile.Open[int32](path)
	must(t, err)
	_, opened := arrayfile.Open[int32](link)
	_, created := arrayfile.Create[int32](path, 1)
	for _, err := range []error{opened, created} {
		if !errors.Is(err, tandem.ErrInvalid) || !strings.Contains(err.Error(), "in use by another run") {
			t.Errorf("got %v", err)
		}
	}
	_, err = arrayfile.Load[int32](path)
	must(t, errors.Join(err, first.Set(ctx, -1, 0, 0), first.Commit(ctx)))
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("the folder has %v", files)
	}

	// A program that takes no lock keeps its work too.
	second, err := arrayfile.Open[int32](path)
	must(t, err)
	defer second.Free()
	must(t, second.Write(ctx, make([]int32, rows*cols)))
	must(t, os.Rename(numbered(t, false, binary.LittleEndian), path))
	if err := second.Commit(ctx); err == nil || !strings.Contains(err.Error(), "has changed since it was opened") {
		t.Errorf("got %v", err)
	}
	expectFile(t, path, unchanged)
}
