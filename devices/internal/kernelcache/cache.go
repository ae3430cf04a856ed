// Package kernelcache keeps compiled kernels, so that drivers compile each once.
package kernelcache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/tandemrt/tandem/internal/safefile"
)

// Cache is a folder of binaries that goroutines and processes may share.
//
// A binary is named after its checksum, and a second file, named after the key
// and written last, holds that checksum. So writers need no lock, damage shows
// before anything is loaded, and one path never stands for two contents, which
// would confuse the system's loader.
type Cache struct {
	note    func(string)
	suffix  string
	trusted func() string // the shared folder, or "" if it is not to be used

	mu      sync.Mutex
	private string // made when first needed, and removed by Close
	noted   bool
}

// New returns the cache in dir, whose binaries end in suffix. It touches no file
// yet. If dir is "" or unfit, binaries last only until Close; note is told why.
func New(dir, suffix string, note func(string)) *Cache {
	c := &Cache{note: note, suffix: suffix}
	c.trusted = sync.OnceValue(func() string {
		if dir == "" {
			return ""
		}
		resolved, err := prepare(dir)
		if err != nil {
			c.report(err)
		}
		return resolved
	})
	return c
}

// prepare makes a folder if need be, and returns its absolute path, free of
// links, if code may be loaded from it.
func prepare(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	if err := checkOwnership(dir); err != nil {
		return "", err
	}
	return dir, nil
}

// formatVersion is part of every key, so that versions which store binaries in other
// ways can share a folder.
const formatVersion = 1

// Key names a binary after everything that went into it.
func Key(parts ...string) string {
	all := fmt.Appendf(nil, "v%d ", formatVersion)
	for _, part := range parts {
		all = fmt.Appendf(all, "%d:%s", len(part), part)
	}
	return checksum(all)
}

func checksum(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:16])
}

// Get returns the file and content of the binary that is kept under key. A
// damaged one is set aside and counts as absent.
func (c *Cache) Get(key string) (path string, content []byte, ok bool) {
	dir := c.trusted()
	if dir == "" {
		return "", nil, false
	}
	index := filepath.Join(dir, key+".sum")
	sum, err := os.ReadFile(index)
	if err != nil {
		return "", nil, false
	}
	if len(sum) != len(key) || len(bytes.Trim(sum, "0123456789abcdef")) > 0 {
		c.setAside(index)
		return "", nil, false
	}
	path = filepath.Join(dir, string(sum)+c.suffix)
	if content, err = os.ReadFile(path); err != nil {
		return "", nil, false
	}
	if checksum(content) != string(sum) {
		c.setAside(path)
		return "", nil, false
	}
	return path, content, true
}

func (c *Cache) setAside(path string) {
	// This fails if another process was first, or the folder is read-only.
	if os.Rename(path, path+".bad") == nil {
		c.note(fmt.Sprintf("a cached kernel was damaged and is compiled again; the file is now %s.bad", path))
	}
}

// Put keeps a binary under key, and returns a file that holds it.
func (c *Cache) Put(key string, content []byte) (string, error) {
	dir := c.trusted()
	if dir == "" {
		return c.PutPrivate(content)
	}
	sum := checksum(content)
	path := filepath.Join(dir, sum+c.suffix)
	err := safefile.WriteBytes(path, 0o644, content)
	if err == nil {
		err = safefile.WriteBytes(filepath.Join(dir, key+".sum"), 0o644, []byte(sum))
	}
	if err != nil {
		c.report(err)
		return c.PutPrivate(content)
	}
	return path, nil
}

// PutPrivate returns a temporary file that holds a binary until Close.
func (c *Cache) PutPrivate(content []byte) (string, error) {
	c.trusted() // which may take the lock
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.private == "" {
		dir, err := c.MkdirTemp("tandem-kernels-", c.suffix == ".so")
		if err != nil {
			return "", err
		}
		c.private = dir
	}
	path := filepath.Join(c.private, checksum(content)+c.suffix)
	if err := safefile.WriteBytes(path, 0o600, content); err != nil {
		return "", fmt.Errorf("%w: %w", ErrNoFolder, err)
	}
	return path, nil
}

// report says, once, why binaries are not kept.
func (c *Cache) report(cause error) {
	c.mu.Lock()
	first := !c.noted
	c.noted = true
	c.mu.Unlock()
	if first {
		c.note(fmt.Sprintf("compiled kernels are not kept for the next run: %v; set TANDEM_HOME to a folder that you alone can write", cause))
	}
}

// Close removes the temporary files.
func (c *Cache) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	dir := c.private
	c.private = ""
	return os.RemoveAll(dir)
}
