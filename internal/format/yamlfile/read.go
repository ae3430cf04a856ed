package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tandemrt/tandem/internal/suggest"
)

// maxTextBytes keeps a data file that was named by mistake out of memory.
const maxTextBytes = 16 << 20

// Decode turns any text that Tandem reads into UTF-8, by its byte-order mark.
func Decode(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// ReadText reads a file that a person wrote: YAML, or the source of a kernel.
func ReadText(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, WithNearestFile(err)
	}
	defer func() { _ = f.Close() }() // nothing was written
	text, err := io.ReadAll(io.LimitReader(f, maxTextBytes+1))
	if len(text) > maxTextBytes {
		return nil, fmt.Errorf("%s is over %d MiB, too long for a file that is written by hand", path, maxTextBytes>>20)
	}
	return text, err
}

// WithNearestFile adds, to the error of a file that does not exist, the
// nearest name of the same kind in its folder.
func WithNearestFile(err error) error {
	missing, ok := errors.AsType[*fs.PathError](err)
	if !ok || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	folder, extension := filepath.Dir(missing.Path), filepath.Ext(missing.Path)
	entries, _ := os.ReadDir(folder) // a folder that cannot be read has nothing to suggest
	var others []string
	for _, e := range entries {
		if other := filepath.Join(folder, e.Name()); filepath.Ext(other) == extension && other != filepath.Clean(missing.Path) {
			others = append(others, other)
		}
	}
	if len(others) == 0 {
		return fmt.Errorf("there is no file %s", missing.Path)
	}
	return suggest.Unknown("file", missing.Path, others)
}
