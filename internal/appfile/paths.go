package appfile

import "path/filepath"

// path returns the file that n names, which is relative to the app file.
func (a *App) path(n *node) (string, error) {
	name, err := n.Scalar("a file's name")
	if err != nil || filepath.IsAbs(name) {
		return name, err
	}
	return filepath.Join(filepath.Dir(a.file), name), nil
}
