package cpu

import "os/exec"

// cancelWithChildren leaves the default, which ends only the command's own process.
func cancelWithChildren(*exec.Cmd) {}
