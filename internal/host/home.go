package host

import (
	"os"
	"path/filepath"
)

// Home returns the default folder for models and compiled kernels: $TANDEM_HOME, or else
// "tandem" in the user's cache folder. It is empty if there is neither.
func Home() string {
	if home := os.Getenv("TANDEM_HOME"); home != "" {
		return home
	}
	if cache, err := os.UserCacheDir(); err == nil {
		return filepath.Join(cache, "tandem")
	}
	return ""
}
