package array

import "fmt"

// Grid is a two-dimensional array as a kernel or a codelet sees it. It is valid
// only while that runs.
type Grid[T any] struct {
	elems              []T
	rows, cols, stride int
}

// NewGrid returns a grid over elems, in which rows start stride elements apart.
// It lets a test call a kernel as the plain function that it is.
func NewGrid[T any](elems []T, rows, cols, stride int) Grid[T] {
	return Grid[T]{elems, rows, cols, stride}
}

// Row returns the elements of row i.
func (g Grid[T]) Row(i int) []T {
	if uint(i) >= uint(g.rows) {
		panic(outOfRange{[]int{i}, []int{g.rows, g.cols}})
	}
	if g.cols == 0 {
		return nil
	}
	return g.elems[i*g.stride:][:g.cols:g.cols]
}

// Rows returns the length of the first dimension.
func (g Grid[T]) Rows() int { return g.rows }

// Cols returns the length of the second dimension.
func (g Grid[T]) Cols() int { return g.cols }

// At returns the element in row i and column j.
func (g Grid[T]) At(i, j int) T { return g.elems[g.position(i, j)] }

// Set stores v in row i and column j.
func (g Grid[T]) Set(i, j int, v T) { g.elems[g.position(i, j)] = v }

// Ref returns the address of an element, for its fields, for an atomic operation,
// or to write *g.Ref(i, j) += v.
func (g Grid[T]) Ref(i, j int) *T { return &g.elems[g.position(i, j)] }

func (g Grid[T]) position(i, j int) int {
	if uint(i) >= uint(g.rows) || uint(j) >= uint(g.cols) {
		panic(outOfRange{[]int{i, j}, []int{g.rows, g.cols}})
	}
	return i*g.stride + j
}

// Cube is a three-dimensional array as a kernel sees it. It is valid only
// while the kernel runs.
type Cube[T any] struct {
	elems                  []T
	planes, rows, cols     int
	planeStride, rowStride int
}

// Planes returns the length of the first dimension.
func (c Cube[T]) Planes() int { return c.planes }

// Rows returns the length of the second dimension.
func (c Cube[T]) Rows() int { return c.rows }

// Cols returns the length of the third dimension.
func (c Cube[T]) Cols() int { return c.cols }

// At returns the element in plane i, row j and column k.
func (c Cube[T]) At(i, j, k int) T { return c.elems[c.position(i, j, k)] }

// Set stores v in plane i, row j and column k.
func (c Cube[T]) Set(i, j, k int, v T) { c.elems[c.position(i, j, k)] = v }

// Ref returns the address of an element.
func (c Cube[T]) Ref(i, j, k int) *T { return &c.elems[c.position(i, j, k)] }

func (c Cube[T]) position(i, j, k int) int {
	if uint(i) >= uint(c.planes) || uint(j) >= uint(c.rows) || uint(k) >= uint(c.cols) {
		panic(outOfRange{[]int{i, j, k}, []int{c.planes, c.rows, c.cols}})
	}
	return i*c.planeStride + j*c.rowStride + k
}

type outOfRange struct{ index, shape []int }

func (e outOfRange) Error() string {
	return fmt.Sprintf("index %v is out of range for shape %v", e.index, e.shape)
}
