package data

import (
	"hash/crc32"

	"github.com/tandemrt/tandem/internal/region"
)

// Checksum is a CRC by which ranks compare elements. It is 0 for any number of zeros.
type Checksum uint32

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (c *Checksum) add(bytes []byte) { *c = Checksum(^crc32.Update(^uint32(*c), castagnoli, bytes)) }

// Add adds the elements that a Visitor is given.
func (c *Checksum) Add(host []byte, l *Layout, d *Datum) {
	l.Runs(func(at, n int) { c.add(host[at*d.ElemBytes : (at+n)*d.ElemBytes]) })
}

// Checksum returns the checksum of an unbound datum. Initial values not yet read from a Source count as zeros.
func (d *Datum) Checksum() (c Checksum, err error) {
	if host := d.host.Load(); host != nil {
		c.add(*host)
	}
	s, written := d.store.Load(), false
	if s == nil {
		return c, nil
	}
	s.mu.RLock()
	s.extents.Visit(s.whole, func(p *region.Piece[*extent]) { written = written || p.Value != nil })
	s.mu.RUnlock()
	if written {
		err = staged(s.whole, s.elem, func(part packed) error {
			defer c.add(part.bytes)
			return s.read(part, part.box)
		})
	}
	return c, err
}
