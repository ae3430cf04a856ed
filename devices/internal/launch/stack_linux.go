package launch

import "syscall"

// threadStackBytes returns the stack that the C library gives to a driver's threads.
func threadStackBytes() int {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_STACK, &limit); err != nil || limit.Cur > 1<<40 {
		return 2 << 20 // glibc's choice where there is no limit
	}
	return int(limit.Cur)
}
