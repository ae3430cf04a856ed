package trace

import (
	"strings"
	"unicode"
)

// maxNameLength is far below what the readers of Paje and Graphviz refuse.
const maxNameLength = 200

// Printable returns a user's name in at most so many characters, with a space for each that
// would control a terminal, and U+FFFD for what is not UTF-8.
func Printable(s string, limit int) string {
	if runes := []rune(s); len(runes) > limit {
		s = string(runes[:limit-1]) + "…"
	}
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, s)
}

// LaneName returns a lane's name with its rank, if there are several.
func (t *Trace) LaneName(lane int) string {
	l := t.Lanes[lane]
	if rank := rankName(l.Rank); t.Ranks() > 1 && !strings.HasPrefix(l.Name, rank+" ") {
		return rank + ": " + l.Name
	}
	return l.Name
}

// Color returns the red, green and blue of the kernel with an index in Names.
func Color(name int) uint32 {
	palette := [...]uint32{0x4a8fd9, 0xf0a030, 0x3fae8c, 0xb07cd6, 0xd9c83f, 0x55c3dc, 0xe583ac, 0x8fb84e, 0xb98a64, 0x7f86e6}
	return palette[name%len(palette)]
}
