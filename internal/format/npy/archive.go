package npy

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/numeric"
	"github.com/tandemrt/tandem/internal/suggest"
)

const extension = ".npy"

// IsArchive reports whether a file starts as a .npz file does, whatever its name.
func IsArchive(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }() // nothing was written
	var start [2]byte
	_, err = io.ReadFull(f, start[:])
	return err == nil && string(start[:]) == "PK"
}

// Member is an array in a .npz file.
type Member struct{ Path, Name string }

// Names returns the names of the arrays in a .npz file, of which there is at least one.
func Names(path string) (names []string, err error) {
	err = withArchive(path, func(archive *zip.Reader) error {
		if names = namesIn(archive); len(names) == 0 {
			return errors.New("this archive has no .npy file in it; save a spreadsheet as .csv")
		}
		return nil
	})
	return names, err
}

func namesIn(archive *zip.Reader) (names []string) {
	for _, f := range archive.File {
		if name, ok := strings.CutSuffix(f.Name, extension); ok && !strings.HasPrefix(name, "__MACOSX/") {
			names = append(names, name)
		}
	}
	return names
}

// Stat reads the header, and checks it against the member's size.
func (m Member) Stat() (info Info, err error) {
	err = withHeader(m.open, func(h header, count int, _ io.Reader) error {
		info = h.info(count)
		return nil
	})
	return info, err
}

// ReadMember is Read for an array in an archive, whose checksum it verifies.
func ReadMember[T numeric.Number](m Member, dst []T) error { return read(m.open, dst) }

// Text returns a member that is a short string, such as the format of a SciPy matrix.
func (m Member) Text() (text string, err error) {
	err = m.open(func(r io.Reader, _ int64) error {
		const maxBytes = 1 << 10
		content, err := io.ReadAll(io.LimitReader(r, maxBytes))
		_, padded, _ := strings.Cut(string(content), "\n") // which ends the header
		text = strings.ReplaceAll(padded, "\x00", "")
		return err
	})
	return text, err
}

func (m Member) open(use func(r io.Reader, size int64) error) error {
	return withArchive(m.Path, func(archive *zip.Reader) error {
		i := slices.IndexFunc(archive.File, func(f *zip.File) bool { return f.Name == m.Name+extension })
		if i < 0 {
			return suggest.Unknown("part", m.Name, namesIn(archive))
		}
		r, err := archive.File[i].Open()
		if err == nil {
			err = errors.Join(use(r, int64(archive.File[i].UncompressedSize64)), r.Close())
		}
		if err != nil {
			return fmt.Errorf("%s: %w", m.Name, err)
		}
		return nil
	})
}

func withArchive(path string, use func(*zip.Reader) error) error {
	return withFile(path, func(f *os.File, size int64) error {
		archive, err := zip.NewReader(f, size)
		if err != nil {
			return fmt.Errorf("the archive is damaged or cut short: %w", err)
		}
		return use(archive)
	})
}
