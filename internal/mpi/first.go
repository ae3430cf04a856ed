package mpi

// First reports whether the process is alone, or is known to be rank 0 of its job.
func First() bool {
	l := launched()
	return l == nil || l.rank == 0
}
