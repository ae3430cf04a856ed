package checkpoint

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
)

// Digest returns the length and a checksum of all of a file, for File.Inputs.
func Digest(ctx context.Context, path string) (string, error) {
	const pieceBytes = 4 << 20 // between two looks at ctx
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }() // it was only read
	sum := sha256.New()
	for size := int64(0); ctx.Err() == nil; {
		n, err := io.CopyN(sum, file, pieceBytes)
		if size += n; errors.Is(err, io.EOF) {
			return fmt.Sprintf("%d bytes with checksum %.16x", size, sum.Sum(nil)), nil
		} else if err != nil {
			return "", err
		}
	}
	return "", ctx.Err()
}

// matchInputs names the first input that differs, or that only one side has.
func matchInputs(saved, own map[string]string) error {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(saved)), slices.Sorted(maps.Keys(own))) {
		if saved[name] != own[name] {
			return fmt.Errorf("%s has changed since the checkpoint was saved", name)
		}
	}
	return nil
}
