package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// packFolder is the one folder that unpacking makes.
const packFolder = "tandem-card"

// sources returns the script, the apps and the benchmarks' programs: where each is, by its path in the pack.
func sources(root string) (map[string]string, error) {
	files := map[string]string{"run.sh": filepath.Join(root, "benchmarks", "card", "run.sh")}
	if _, err := os.Stat(files["run.sh"]); err != nil {
		return nil, fmt.Errorf("run this from the root of the repository: %w", err)
	}
	add := func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = filepath.Join(root, name)
		}
		return err
	}
	return files, errors.Join(fs.WalkDir(os.DirFS(root), "apps", add), fs.WalkDir(os.DirFS(root), "benchmarks", add))
}

// archive returns a .tar.gz of files, unless that would have more than maxBytes.
func archive(files map[string]string, maxBytes int) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	w := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := addFile(w, name, files[name]); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(w.Close(), compressor.Close()); err != nil {
		return nil, err
	}
	if packed.Len() > maxBytes {
		return nil, fmt.Errorf("the pack would have %d bytes, and the limit is %d: look for large files in apps and benchmarks", packed.Len(), maxBytes)
	}
	return packed.Bytes(), nil
}

func addFile(w *tar.Writer, name, from string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: path.Join(packFolder, name), Size: int64(len(content)), Mode: 0o644, ModTime: info.ModTime()}
	if name == "run.sh" || path.Dir(name) == "bin" {
		header.Mode = 0o755
	}
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	_, err = w.Write(content)
	return err
}
