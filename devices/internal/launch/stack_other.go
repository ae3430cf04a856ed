//go:build !linux

package launch

// threadStackBytes returns the stack of a driver's threads on macOS, which is less than on Windows.
func threadStackBytes() int { return 512 << 10 }
