package linalg

import (
	"runtime"
	"sync"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// tiledQRs has a tiledQR for the datum of each t that QR was given, by its serial number.
// What QR leaves has the shapes of what Geqrt leaves, so only such a record tells them apart.
var tiledQRs sync.Map

// tiledQR says where QR put its reflectors, each of which spans at most tileRows rows.
type tiledQR struct {
	serial   uint64
	box      region.Box
	tileRows int
}

func recordTiledQR[T Float](a, t *array.Array[T]) {
	rows, _ := shapeOf(a.Tile(0, 0))
	v, d := data.ViewOf(a), data.ViewOf(t).Datum
	if _, known := tiledQRs.Swap(d.Serial, tiledQR{v.Datum.Serial, v.Box, rows}); !known {
		runtime.AddCleanup(d, func(serial uint64) { tiledQRs.Delete(serial) }, d.Serial)
	}
}

// spansTiledQR reports whether v and t hold the reflectors of several rows of tiles.
func spansTiledQR[T Float](v, t *array.Array[T]) bool {
	view := data.ViewOf(v)
	record, _ := tiledQRs.Load(data.ViewOf(t).Datum.Serial)
	qr, ok := record.(tiledQR)
	return ok && qr.serial == view.Datum.Serial && qr.box.Overlaps(view.Box) && view.Shape[0] > qr.tileRows
}

// forgetTiledQR is for a factorisation that replaces the reflectors in a and t.
func forgetTiledQR[T Float](a, t *array.Array[T]) {
	if spansTiledQR(a, t) {
		tiledQRs.Store(data.ViewOf(t).Datum.Serial, nil)
	}
}

// oneFactorisation requires that v and t are what one task left.
func (c *checker[T]) oneFactorisation(v, t *array.Array[T]) {
	if c.err == nil && spansTiledQR(v, t) {
		c.failf("v and t hold what QR left in several rows of tiles, each with reflectors of its own: apply them tile by tile with Gemqrt and Tpmqrt, " +
			"or give QR the matrix with the right-hand sides as further columns")
	}
}
