package tandem

import (
	"errors"

	"github.com/tandemrt/tandem/profile"
)

// Model describes what is stored of one kernel, codelet or link on one device. See [profile.Summary].
type Model = profile.Summary

// ModelStore is the folder in which runtimes keep what they have measured.
type ModelStore struct {
	store    *profile.Store
	variants string
}

// Models returns the store of a runtime with the given options. note hears of damaged files.
func Models(note func(string), options ...Option) (ModelStore, error) {
	c, err := configure(options)
	if err != nil {
		return ModelStore{}, err
	}
	return ModelStore{profile.NewStore(c.Folder("models"), note), c.Folder("variants")}, nil
}

// List describes the models, by name and then by device. It changes nothing: a file that
// cannot be used is noted and left out.
func (s ModelStore) List() ([]Model, error) { return s.store.List() }

// Clear removes the models of the kernel or codelet with a name, or with "" all models and
// damaged files, and returns their number. Variants are then timed again too. It leaves the
// models of a later version of Tandem.
func (s ModelStore) Clear(name string) (removed int, err error) {
	removed, err = s.store.Clear(name)
	return removed, errors.Join(err, profile.ForgetVariants(s.variants, name))
}
