package sched

import "sync/atomic"

// rng holds a stream of random numbers for the program and one for each worker,
// so that they share no state. The streams are SplitMix64, whose step is one
// atomic addition; the generators of math/rand/v2 would need a lock.
type rng []struct {
	state atomic.Uint64
	_     [cacheLine - 8]byte
}

func newRNG(m Machine) rng {
	d := make(rng, 1+len(m.Workers))
	for i := range d {
		d[i].state.Store(scramble(scramble(m.Seed) + uint64(i)))
	}
	return d
}

// intN returns a number in [0, n) from the stream of a worker, or of None.
func (d rng) intN(from, n int) int {
	return int(scramble(d[from-None].state.Add(0x9e3779b97f4a7c15)) >> 32 * uint64(n) >> 32)
}

func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
