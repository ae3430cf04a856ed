package wave

// advance replaces the field of the step before u with that of the step after it.
//
//tandem:kernel
func advance(i int, old, u, courant2 []float32, w, h int) {
	y, x := i/w, i%w
	if x == 0 || y == 0 || x == w-1 || y == h-1 {
		return
	}
	laplacian := u[i-1] + u[i+1] + u[i-w] + u[i+w] - 4*u[i]
	old[i] = 2*u[i] - old[i] + courant2[i]*laplacian
}
