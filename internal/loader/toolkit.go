package loader

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Toolkit is Choose for a library of the CUDA toolkit, which is often outside the
// system's search. The names come best first.
func Toolkit(variable string, names ...string) (*Library, error) {
	if os.Getenv(variable) != "" {
		return Choose(variable, "")
	}
	folders := toolkitFolders()
	var broken error
	for _, name := range names {
		if l, err := Open(name); err == nil {
			return l, nil
		}
		for _, folder := range folders {
			paths, _ := filepath.Glob(filepath.Join(folder, name)) // a folder with an odd name holds nothing
			for _, path := range paths {
				l, err := Open(path)
				if err == nil {
					return l, nil
				}
				broken = err
			}
		}
	}
	if broken != nil {
		return nil, broken
	}
	return nil, fmt.Errorf("found no %s", strings.Join(names, " or "))
}

// toolkitFolders returns patterns for where NVIDIA's installer, conda and pip put libraries.
func toolkitFolders() []string {
	roots := []string{os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), os.Getenv("CONDA_PREFIX"), os.Getenv("VIRTUAL_ENV")}
	var folders []string
	add := func(roots []string, inside ...string) {
		for _, root := range roots {
			for _, folder := range inside {
				if filepath.IsAbs(root) {
					folders = append(folders, filepath.Join(root, folder))
				}
			}
		}
	}
	if runtime.GOOS == "windows" {
		const wheels = "Lib/site-packages/nvidia/*/bin"
		add(roots, "bin", "bin/x64", "Library/bin", wheels, wheels+"/x86_64")
		add(filepath.SplitList(os.Getenv("PATH")), ".", wheels, wheels+"/x86_64") // python.exe is in its prefix
		return folders
	}
	const wheels = "lib*/python3*/*-packages/nvidia/*/lib" // Debian has dist-packages, and Fedora lib64
	add(append(roots, "/usr/local/cuda", "/opt/cuda"), "lib64", "lib", wheels)
	add(pipPrefixes(), wheels)
	return folders
}

// pipPrefixes returns where pip installs when no environment is activated: beside the
// python3 on the PATH, for the user, and for the system.
func pipPrefixes() (prefixes []string) {
	if python, err := exec.LookPath("python3"); err == nil {
		prefixes = append(prefixes, filepath.Dir(filepath.Dir(python)))
	}
	if home, err := os.UserHomeDir(); err == nil {
		prefixes = append(prefixes, filepath.Join(home, ".local"))
	}
	return append(prefixes, "/usr/local", "/usr")
}
