package boxcopy

import "github.com/tandemrt/tandem/devices"

// Halves divides a copy between its planes, or else its rows.
func Halves(c devices.Copy) (first, second devices.Copy) {
	first, second = c, c
	if c.Planes > 1 {
		first.Planes, second.Planes = c.Planes/2, c.Planes-c.Planes/2
		second.Dst.Offset += first.Planes * c.Dst.PlanePitch
		second.Src.Offset += first.Planes * c.Src.PlanePitch
	} else {
		first.Rows, second.Rows = c.Rows/2, c.Rows-c.Rows/2
		second.Dst.Offset += first.Rows * c.Dst.RowPitch
		second.Src.Offset += first.Rows * c.Src.RowPitch
	}
	return Flatten(first), Flatten(second)
}
