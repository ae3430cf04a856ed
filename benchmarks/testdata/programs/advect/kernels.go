package advect

import "github.com/tandemrt/tandem/array"

func neighbours(i, n int) (before, after int) { return (i - 1 + n) % n, (i + 1) % n }

func upwind(speed, before, here, after float32) float32 {
	if speed > 0 {
		return speed * (here - before)
	}
	return speed * (after - here)
}

//tandem:kernel
func carry(i, j, k int, next, q, u, v, w array.Cube[float32], n int) {
	im, ip := neighbours(i, n)
	jm, jp := neighbours(j, n)
	km, kp := neighbours(k, n)
	here := q.At(i, j, k)
	change := upwind(u.At(i, j, k), q.At(im, j, k), here, q.At(ip, j, k)) +
		upwind(v.At(i, j, k), q.At(i, jm, k), here, q.At(i, jp, k)) +
		upwind(w.At(i, j, k), q.At(i, j, km), here, q.At(i, j, kp))
	next.Set(i, j, k, here-change)
}
