package mpi

// SubstituteOption returns a tandem.Option that makes Open use a cluster.Transport in place of
// MPI, so that tests in any package can run several ranks in one process. Package tandem sets
// it. Both types belong to packages above this one, so it cannot name them.
var SubstituteOption func(transport any) (option any)
