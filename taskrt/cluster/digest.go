package cluster

import (
	"fmt"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
)

// digest is a hash of a sequence of numbers, which is the same in every process.
type digest uint64

func (d digest) with(n uint64) digest {
	d = (d ^ digest(n) + 1) * 0x9E3779B97F4A7C15 // odd, and otherwise arbitrary
	return d ^ d>>29
}

func (d digest) text(s string) digest {
	for i := range len(s) {
		d = d*257 + digest(s[i])
	}
	return d.with(uint64(len(s)))
}

func (d digest) box(b *region.Box) digest {
	for i := range b.Lo {
		d = d.with(uint64(b.Lo[i])<<32 ^ uint64(b.Hi[i]))
	}
	return d
}

// stamp is where a rank was in its program when it planned a message. The sender's travels
// with the message, and the receiver compares it with its own.
type stamp struct {
	// Pair is the digest of the messages between the two ranks so far, and the steps that caused them.
	Pair digest
	// Program is the digest of all steps so far, and the values that the program gave its arrays.
	// It is 0 once the program has asked for an owner, and so may have skipped some.
	Program digest
	Step    uint64
}

func (s stamp) matches(other stamp) bool {
	return s.Pair == other.Pair && (s.Program == other.Program || s.Program == 0 || other.Program == 0)
}

// disagreement is the error of ranks that run different programs.
type disagreement struct{ error }

func (d disagreement) Unwrap() error { return d.error }

func disagreef(format string, args ...any) error {
	return disagreement{invalid.Errorf(format, args...)}
}

func (n *Node) mismatch(r *incoming, theirs stamp) error {
	cause := "their steps, the code or the arguments of a kernel, or the first values of an array differ"
	switch mine, other := r.stamp.Program == 0, theirs.Program == 0; {
	case mine && other:
		cause = "one " + wronglySkipped + ", or their steps differ"
	case mine || other:
		cause = "only one has called Owner, which all must do or none, or their steps differ"
	}
	return disagreef("ranks %d and %d run different programs: %s; rank %d is at its step %d (%s), and rank %d at its step %d",
		min(n.rank, r.from), max(n.rank, r.from), cause, n.rank, r.stamp.Step, r.what, r.from, theirs.Step)
}

func (n *Node) cycleError(r *incoming) error {
	return disagreef("the ranks run different programs, and wait for one another in a circle: %s", n.describe(r))
}

func (n *Node) describe(r *incoming) string {
	return fmt.Sprintf("rank %d waits for rank %d at its step %d (%s)", n.rank, r.from, r.stamp.Step, r.what)
}

func errDiffers(what, first string, rank int, other string) error {
	return disagreef("ranks 0 and %d run different programs: %s is %s on rank 0, and %s on rank %d", rank, what, first, other, rank)
}
