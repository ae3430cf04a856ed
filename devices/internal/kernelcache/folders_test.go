package kernelcache

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

func TestWithNoFolderTheErrorNamesEachCause(t *testing.T) {
	first, second := filepath.Join(t.TempDir(), "absent"), filepath.Join(t.TempDir(), "missing")
	defer func(usual func() []string) { tempRoots = usual }(tempRoots)
	tempRoots = func() []string { return []string{first, second} }
	_, err := New("", ".so", func(string) {}).Put("key", nil)
	if !errors.Is(err, ErrNoFolder) || !strings.Contains(err.Error(), first+" cannot be written") || !strings.Contains(err.Error(), second) {
		t.Errorf("got %v", err)
	}
}
