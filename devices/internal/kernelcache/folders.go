package kernelcache

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNoFolder is wrapped by the errors that come from the file system, and not from a compiler or a driver.
var ErrNoFolder = errors.New("there is no folder for compiled kernels")

// tempRoots lists the places for temporary files, the user's choice first. On clusters and in
// containers, some are read-only or mounted noexec.
var tempRoots = func() []string {
	return append([]string{os.TempDir(), os.Getenv("XDG_RUNTIME_DIR")}, systemTempRoots...)
}

// firstFolder returns the folder that create makes in the first root that allows it.
func firstFolder(roots []string, create func(root string) (string, error)) (string, error) {
	var causes []string
	for i, root := range roots {
		if root == "" || slices.Index(roots, root) < i {
			continue
		}
		dir, err := create(root)
		if err == nil {
			return dir, nil
		}
		causes = append(causes, err.Error())
	}
	return "", fmt.Errorf("%w: %s; set TMPDIR to one that you can write and run programs from", ErrNoFolder, strings.Join(causes, "; "))
}

// MkdirTemp makes a private folder, which the caller removes. With loadable set, code can be loaded from it.
func (c *Cache) MkdirTemp(prefix string, loadable bool) (string, error) {
	return firstFolder(append(tempRoots(), c.trusted()), func(root string) (string, error) {
		if loadable {
			if err := checkLoadable(root); err != nil {
				return "", err
			}
		}
		return os.MkdirTemp(root, prefix)
	})
}

// checkLoadable returns why code that is written to a folder could not be loaded from it.
func checkLoadable(dir string) error {
	f, err := os.CreateTemp(dir, ".tandem-probe-")
	if err != nil {
		return fmt.Errorf("%s cannot be written (%w)", dir, errors.Unwrap(err))
	}
	defer func() { _, _ = f.Close(), os.Remove(f.Name()) }() // it is empty
	if f.Chmod(0o700) == nil && !mayExecute(f.Name()) {
		return fmt.Errorf("%s is mounted noexec", dir)
	}
	return nil
}

// DriverFolder returns dir if a driver can keep compiled code there and load it, and otherwise a
// folder of the user's own among the temporary files. It is named for the driver, and is never removed.
func DriverFolder(dir, driver string) (string, error) {
	return firstFolder(append([]string{dir}, tempRoots()...), func(root string) (_ string, err error) {
		if root == dir {
			err = os.MkdirAll(root, 0o700)
		} else {
			root, err = prepare(filepath.Join(root, fmt.Sprintf("tandem-%s-%d", driver, os.Geteuid())))
		}
		if err == nil {
			err = checkLoadable(root)
		}
		return root, err
	})
}
