package loader

// Guard runs call, which makes foreign calls, and then gives Go back the signal
// handlers that those replaced. Without it, a nil dereference or Ctrl-C anywhere
// in the program may be fatal once LLVM or MPI has started.
//
// A guard costs some tens of microseconds, so use it for calls that
// initialise or compile, and not for each launch. Guards may nest and overlap.
func Guard(call func()) {
	enterGuard()
	defer leaveGuard()
	call()
}
