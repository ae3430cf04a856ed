//go:build unix

package kernelcache

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// checkOwnership refuses a folder in which another user could plant code.
func checkOwnership(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid != 0 && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user", dir)
	}
	if info.Mode()&0o022 != 0 {
		return fmt.Errorf("other users can write to %s", dir)
	}
	// A parent that all can write lets anyone swap the folder, unless it is sticky, as /tmp is.
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		if info, err = os.Stat(dir); err != nil {
			return err
		}
		if info.Mode()&0o002 != 0 && info.Mode()&fs.ModeSticky == 0 {
			return fmt.Errorf("other users can write to %s", dir)
		}
	}
	return nil
}

var systemTempRoots = []string{"/tmp", "/var/tmp", "/dev/shm"}

// mayExecute is false on a file system that is mounted noexec, even for root.
func mayExecute(file string) bool { return unix.Access(file, unix.X_OK) == nil }
