//go:build unix

package cpu

import (
	"os/exec"
	"syscall"
)

// cancelWithChildren makes a command's context end the processes that it starts, too:
// gcc does its work in cc1, which would otherwise run on.
func cancelWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
