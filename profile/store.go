package profile

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tandemrt/tandem/internal/safefile"
)

// formatVersion is that of the files that a Store writes.
const formatVersion = 1

// setAside ends the name of a damaged file.
const setAside = ".bad"

// Store is a folder of models, one to a file. A file is read when its model is
// first asked for, and replaced whole, so processes may share the folder; the
// last to save wins. Goroutines may share a Store.
type Store struct {
	dir  string
	note func(string)

	mu     sync.Mutex
	models map[Key]*entry
}

// Key names a model.
type Key struct {
	Kind string `json:"kind"`
	// Name and Code are a kernel's name and a digest of what it does.
	Name string `json:"name,omitempty"`
	Code string `json:"code,omitempty"`
	// Device names the hardware, the driver and the way in which it is used.
	Device string `json:"device"`
}

// model is what a Store keeps. Its JSON methods must take its lock.
type model interface {
	json.Marshaler
	json.Unmarshaler
	// changed reports whether there is news since the last call.
	changed() bool
	// summary describes all but the key.
	summary() Summary
}

type entry struct {
	model model
	// foreign files are of a later format, and are left as they are.
	foreign bool
}

type file struct {
	Version int `json:"version"`
	Key
	Model json.RawMessage `json:"model"`
}

// NewStore returns the store in a folder, which need not exist. With no folder,
// nothing is kept. note is told of files that cannot be used.
func NewStore(dir string, note func(string)) *Store {
	return &Store{dir: dir, note: note, models: map[Key]*entry{}}
}

func (s *Store) path(key Key) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", key.Name, key.Code, key.Device))
	return filepath.Join(s.dir, fmt.Sprintf("%s-%x.json", key.Kind, sum[:12]))
}

// open returns the model with a key, which is empty if none is stored.
func open[M any, P interface {
	*M
	model
}](s *Store, key Key) P {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.models[key]; e != nil {
		return e.model.(P)
	}
	e := &entry{model: P(new(M))}
	if s.dir != "" && !s.read(key, e) {
		e.model = P(new(M))
	}
	s.models[key] = e
	return e.model.(P)
}

func (s *Store) read(key Key, e *entry) bool {
	path := s.path(key)
	text, err := os.ReadFile(path)
	if err != nil {
		if errors.Is(err, fs.ErrPermission) {
			s.note(fmt.Sprintf("a stored model is measured again: %v", err))
		}
		return false
	}
	var f file
	if err = json.Unmarshal(text, &f); err == nil && f.Version > formatVersion {
		s.note(fmt.Sprintf("%s is from a later version of Tandem, so it is neither used nor changed", path))
		e.foreign = true
		return false
	}
	if err == nil {
		if err = e.model.UnmarshalJSON(f.Model); err == nil {
			return true
		}
	}
	_ = os.Rename(path, path+setAside) // another process may have been quicker
	s.note(fmt.Sprintf("%s is damaged (%v); it is set aside and measured again", path, err))
	return false
}

// Save writes the models that have changed.
func (s *Store) Save() error {
	s.mu.Lock()
	models := maps.Clone(s.models)
	s.mu.Unlock()
	for _, key := range slices.Collect(maps.Keys(models)) {
		e := models[key]
		if s.dir == "" || e.foreign || !e.model.changed() {
			continue
		}
		body, err := e.model.MarshalJSON()
		if err == nil {
			body, err = json.MarshalIndent(file{formatVersion, key, body}, "", " ")
		}
		if err == nil {
			err = os.MkdirAll(s.dir, 0o755)
		}
		if err == nil {
			err = safefile.WriteBytes(s.path(key), 0o644, append(body, '\n'))
		}
		if err != nil {
			return fmt.Errorf("models are not kept: %w", err)
		}
	}
	return nil
}

// guarded gives a model its lock and its part of the store's contract.
type guarded[T interface{ check() error }] struct {
	mu    sync.Mutex
	state T
	dirty bool
}

func (g *guarded[T]) changed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	dirty := g.dirty
	g.dirty = false
	return dirty
}

// MarshalJSON implements json.Marshaler.
func (g *guarded[T]) MarshalJSON() ([]byte, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return json.Marshal(g.state)
}

// UnmarshalJSON implements json.Unmarshaler.
func (g *guarded[T]) UnmarshalJSON(text []byte) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := json.Unmarshal(text, &g.state); err != nil {
		return err
	}
	return g.state.check()
}

var errImpossible = errors.New("it holds an impossible value")
