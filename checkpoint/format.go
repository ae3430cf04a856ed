package checkpoint

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/kernelsource"
	"github.com/tandemrt/tandem/internal/mpi"
)

// A checkpoint is a zip archive, which gives each part a checksum. The manifest
// comes first, and then the bytes of each array in row-major order.
const (
	version      = 2 // version 1 has no inputs
	manifestName = "tandem-checkpoint.json"
)

type manifest struct {
	Version  int               `json:"version"`
	Job      string            `json:"job"`
	Inputs   map[string]string `json:"inputs"`
	Kernels  map[string]string `json:"kernels,omitempty"` // those compiled into the program
	Position int               `json:"position"`
	Arrays   []string          `json:"arrays"` // each type and shape
}

func viewOf(a array.Any) (*data.View, error) {
	if a == nil {
		a = (*array.Array[byte])(nil)
	}
	if err := a.Err(); err != nil {
		return nil, err
	}
	return data.ViewOf(a), nil
}

func (f *File) describe(position int, arrays []array.Any) (manifest, error) {
	m := manifest{Version: version, Job: fmt.Sprintf("%q", f.Job), Inputs: map[string]string{}, Kernels: kernelsource.Linked(), Position: position} // JSON alone would alter bytes that are not UTF-8
	for name, digest := range f.Inputs {
		m.Inputs[strconv.Quote(name)] = strconv.Quote(digest)
	}
	if f.Path == "" {
		return m, invalid.Errorf("the checkpoint has no path")
	}
	for _, a := range arrays {
		v, err := viewOf(a)
		if err != nil {
			return m, err
		}
		m.Arrays = append(m.Arrays, fmt.Sprintf("%v%v", v.Datum.Elem, a.Shape()))
	}
	return m, nil
}

func wait(ctx context.Context, a array.Any) error {
	v, err := viewOf(a)
	if err != nil {
		return err
	}
	return v.Await(ctx)
}

// eachPiece passes a's storage to move in pieces, and checks ctx between them.
func eachPiece(ctx context.Context, a array.Any, mode data.Mode, move func([]byte) (int, error)) error {
	const maxPieceBytes = 16 << 20
	v := data.ViewOf(a)
	return v.Stream(ctx, mode, true, func(host []byte, l *data.Layout) (failure error) {
		l.Runs(func(at, n int) {
			for rest := host[at*v.Datum.ElemBytes : (at+n)*v.Datum.ElemBytes]; len(rest) > 0 && failure == nil; {
				var moved int
				if failure = ctx.Err(); failure == nil {
					moved, failure = move(rest[:min(len(rest), maxPieceBytes)])
				}
				rest = rest[moved:]
			}
		})
		return failure
	})
}

func write(ctx context.Context, w io.Writer, m manifest, arrays []array.Any) error {
	archive := zip.NewWriter(w)
	part, err := archive.Create(manifestName)
	if err != nil {
		return err
	}
	if err := json.NewEncoder(part).Encode(m); err != nil {
		return err
	}
	for i, a := range arrays {
		if part, err = archive.CreateHeader(&zip.FileHeader{Name: fmt.Sprint("array-", i), Method: zip.Store}); err != nil {
			return err
		}
		if err := eachPiece(ctx, a, data.Read, part.Write); err != nil {
			return err
		}
	}
	return archive.Close()
}

func read(ctx context.Context, path string, want manifest, arrays []array.Any) (position int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, invalid.Errorf("%w", err)
	}
	lent := false // to arrays, with which the garbage collector closes it
	defer func() {
		if !lent {
			_ = file.Close() // nothing was written
		}
	}()
	var archive *zip.Reader
	info, err := file.Stat()
	if err == nil {
		archive, err = zip.NewReader(file, info.Size())
	}
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return 0, invalid.Errorf("%w", err)
	} else if err != nil {
		return 0, refusal(path, errDamaged)
	}
	got, err := readManifest(archive.File)
	if err == nil {
		err = got.match(want)
	}
	if err != nil {
		return 0, refusal(path, err)
	}
	parts := archive.File[1:]
	for i, a := range arrays {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if !isWhole(parts[i], a.Len()*data.ViewOf(a).Datum.ElemBytes) {
			return 0, refusal(path, errDamaged)
		}
	}
	for i, a := range arrays {
		if mpi.Launched() && restoreLazily(data.ViewOf(a), file, parts[i]) {
			lent = true
		} else if err := withPart(parts[i], func(r io.Reader) error {
			return eachPiece(ctx, a, data.Overwrite, func(piece []byte) (int, error) { return io.ReadFull(r, piece) })
		}); err != nil {
			return 0, err
		}
	}
	return got.Position, nil
}

var errDamaged = errors.New("it is damaged, or not a checkpoint")

func refusal(path string, cause error) error {
	return invalid.Errorf("cannot resume from %s: %w; to start afresh, delete it or name another file", path, cause)
}

func withPart(part *zip.File, use func(io.Reader) error) error {
	r, err := part.Open()
	if err != nil {
		return err
	}
	return errors.Join(use(r), r.Close())
}

// isWhole reads a part to its end, where the checksum is verified.
func isWhole(part *zip.File, bytes int) bool {
	return part.UncompressedSize64 == uint64(bytes) && withPart(part, func(r io.Reader) error {
		_, err := io.Copy(io.Discard, r)
		return err
	}) == nil
}

func readManifest(parts []*zip.File) (m manifest, err error) {
	const longest = 64 << 20
	if len(parts) == 0 || parts[0].Name != manifestName || parts[0].UncompressedSize64 > longest {
		return m, errDamaged
	}
	err = withPart(parts[0], func(r io.Reader) error {
		text, err := io.ReadAll(r)
		if err != nil {
			return err
		}
		return json.Unmarshal(text, &m)
	})
	switch {
	case m.Version > version:
		return m, fmt.Errorf("its format has version %d, and this Tandem reads up to version %d", m.Version, version)
	case err != nil || m.Version < 1 || len(parts) != 1+len(m.Arrays):
		return m, errDamaged
	}
	return m, nil
}

func (m manifest) match(want manifest) error {
	switch changed := matchInputs(m.Inputs, want.Inputs); {
	case m.Job != want.Job:
		saved, own := fromDifference(m.Job, want.Job)
		return fmt.Errorf("it was saved by the job %.300s, and this is %.300s", saved, own)
	case m.Version > 1 && changed != nil:
		return changed
	case len(m.Arrays) != len(want.Arrays):
		return fmt.Errorf("it has %d arrays, not %d", len(m.Arrays), len(want.Arrays))
	}
	for _, name := range slices.Sorted(maps.Keys(m.Kernels)) {
		if own, ok := want.Kernels[name]; ok && kernelsource.Changed(m.Kernels[name], own) {
			return fmt.Errorf("kernel %s has changed since the checkpoint was saved", name)
		}
	}
	for i, saved := range m.Arrays {
		if saved != want.Arrays[i] {
			return fmt.Errorf("its array %d is %s, not %s", i, saved, want.Arrays[i])
		}
	}
	return nil
}

// fromDifference drops the leading items that two quoted lists have in common.
func fromDifference(a, b string) (string, string) {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if i := strings.LastIndex(a[:same], ", "); i >= 0 {
		return `"…` + a[i:], `"…` + b[i:]
	}
	return a, b
}
