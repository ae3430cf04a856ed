//go:build !linux

package mpi

import (
	"os"
	"time"
)

func sleep(d time.Duration) { time.Sleep(d) }

func bootID() string { return "" }

// Only Linux tells of cores and of other processes.

func allowedCores(int) []int { return nil }

func moveTo([]int) {}

func launcherSocket() *os.File { return nil }

func (*launcher) siblingIsMissing() bool { return false }
