package profile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// blank returns an empty model of a kind, or nil if there is no such kind.
func blank(kind string) model {
	switch kind {
	case "timings":
		return new(Timings)
	case "speed":
		return new(Speeds)
	case "link":
		return new(linkModel)
	}
	return nil
}

var fileName = regexp.MustCompile(`^([a-z]+)-[0-9a-f]{24}\.json(\.bad)?$`)

// files returns the paths of the store's own files, also those set aside.
func (s *Store) files() (paths []string, err error) {
	if s.dir == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the folder of models cannot be read: %w", err)
	}
	for _, e := range entries {
		if match := fileName.FindStringSubmatch(e.Name()); match != nil && blank(match[1]) != nil && !e.IsDir() {
			paths = append(paths, filepath.Join(s.dir, e.Name()))
		}
	}
	return paths, nil
}

func readFile(path string) (f file, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &f)
	}
	return f, err
}

// List describes the models in the folder, by name and then by device. It
// changes nothing: a file that cannot be used is noted and left out.
func (s *Store) List() ([]Summary, error) {
	paths, err := s.files()
	var all []Summary
	for _, path := range paths {
		if strings.HasSuffix(path, setAside) {
			continue
		}
		summary, err := summarize(path)
		if err == nil {
			all = append(all, summary)
		} else if !errors.Is(err, fs.ErrNotExist) { // another process may be clearing
			s.note(fmt.Sprintf("%s is left out: %v", path, err))
		}
	}
	slices.SortFunc(all, func(a, b Summary) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Device, b.Device), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Code, b.Code))
	})
	return all, err
}

func summarize(path string) (Summary, error) {
	f, err := readFile(path)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return Summary{}, err
	}
	m := blank(f.Kind)
	switch {
	case err != nil:
	case f.Version > formatVersion:
		return Summary{}, errors.New("it is from a later version of Tandem")
	case m == nil:
		err = errImpossible
	default:
		err = m.UnmarshalJSON(f.Model)
	}
	if err != nil {
		return Summary{}, fmt.Errorf("it is damaged (%w), and will be measured again", err)
	}
	summary := m.summary()
	summary.Key = f.Key
	return summary, nil
}

// Clear removes the models of the kernel or task with a name, or with "" all
// models and damaged files, and returns the number of files. It leaves those of
// a later version, and any that are not a store's. A model that was handed out
// before still works, but is no longer saved.
func (s *Store) Clear(name string) (removed int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.models, func(key Key, _ *entry) bool { return name == "" || key.Name == name })
	paths, err := s.files()
	for _, path := range paths {
		f, _ := readFile(path) // a damaged file has no name
		if f.Version > formatVersion || name != "" && f.Name != name {
			continue
		}
		if failure := os.Remove(path); failure == nil {
			removed++
		} else if !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, fmt.Errorf("a model is not cleared: %w", failure))
		}
	}
	return removed, err
}
