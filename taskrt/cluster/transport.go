// Package cluster runs one program on several processes, its ranks. Every rank
// submits the same steps and works out by itself what it must run, send and
// receive, so there is no master. Programs reach it through package tandem.
//
// A [Ledger] decides where a task runs and which data must move. It reads no clock and sends
// nothing, so a simulation can use it too. A [Node] carries the moves out on an engine, over a
// [Transport]. How a call is cut among ranks is left to package partition.
package cluster

// Transport carries messages between the ranks of a job. Goroutines may share it.
// Messages may overtake one another, but none is lost.
type Transport interface {
	Rank() int
	Ranks() int
	// Listen is called once, before any Send. Each message that arrives is put into
	// a slice from room and given to deliver, which may call Send. The transport holds
	// no lock meanwhile.
	Listen(room func(bytes int) []byte, deliver func(from int, message []byte))
	// Send starts a message to another rank. It neither waits nor delivers. sent, if
	// not nil, is called once the transport no longer needs the slice.
	Send(to int, message []byte, sent func())
	// Poll delivers what has arrived and pushes on what is leaving, without waiting.
	// Workers call it between tasks and when idle, so it must be cheap. If nobody
	// calls it, messages still arrive, only later.
	Poll()
	// Warn tells the user of a failure that the program may overlook.
	Warn(cause error)
	// Abort ends every process of the job, and says why.
	Abort(cause error)
	// Close returns when all that was sent has left. Every rank calls it.
	Close() error
}
