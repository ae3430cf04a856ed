package cluster

import (
	"encoding/binary"
	"math/bits"
	"sync"
	"sync/atomic"
)

// A message ends with its kind, so that its values start where its buffer does, aligned.
const (
	// A value is followed by its route, and the number of hops in it.
	valueMessage byte = iota
	failureMessage
	probeMessage
	controlMessage
	// payloadMessage is a control message that counts as traffic.
	payloadMessage
)

// hop is a rank on the route of a value. The first is its owner.
type hop struct {
	rank int
	// number counts the messages from the owner to the rank. The owner's own is ofArray or 0.
	number uint64
	stamp
}

const hopBytes, ofArray = 5 * 8, 1

func routeBytes(hops int) int { return hops*hopBytes + 8 + 1 }

func appendWords(dst []byte, words ...uint64) []byte {
	for _, w := range words {
		dst = binary.LittleEndian.AppendUint64(dst, w)
	}
	return dst
}

func word(message []byte, i int) uint64 { return binary.LittleEndian.Uint64(message[8*i:]) }

func appendRoute(value []byte, route []hop) []byte {
	for _, s := range route {
		value = appendWords(value, uint64(s.rank), s.number, uint64(s.Pair), uint64(s.Program), s.Step)
	}
	return append(appendWords(value, uint64(len(route))), valueMessage)
}

func splitRoute(message []byte) (value []byte, route []hop) {
	route = make([]hop, word(message[len(message)-9:], 0))
	value = message[:len(message)-routeBytes(len(route))]
	for i := range route {
		s := message[len(value)+i*hopBytes:]
		route[i] = hop{int(word(s, 0)), word(s, 1), stamp{digest(word(s, 2)), digest(word(s, 3)), word(s, 4)}}
	}
	return value, route
}

// buffers pools the buffers of large messages, whose pages would otherwise be cleared and
// faulted in for each. Sizes go in steps of an eighth of a power of two.
type buffers [8 * bits.UintSize]sync.Pool

const minPooledBytes = 4 << 10

func sizeClass(bytes int) (class, size int) {
	shift := bits.Len(uint(bytes-1)) - 4
	steps := (bytes-1)>>shift + 1
	return 8*shift + steps - 9, steps << shift
}

func (b *buffers) take(bytes int) []byte {
	if bytes <= minPooledBytes {
		return make([]byte, bytes, (bytes+15)&^15)
	}
	class, size := sizeClass(bytes)
	if kept, ok := b[class].Get().(*[]byte); ok {
		return (*kept)[:bytes]
	}
	return make([]byte, bytes, size)
}

// lend returns the function that each of a buffer's users calls when it is done.
func (b *buffers) lend(buffer []byte, users int) (done func()) {
	if cap(buffer) <= minPooledBytes {
		return func() {}
	}
	var finished atomic.Int32
	return func() {
		if int(finished.Add(1)) == users {
			class, _ := sizeClass(cap(buffer))
			b[class].Put(&buffer)
		}
	}
}
