package corpus

import "github.com/tandemrt/tandem/array"

type level = int32

type score int32

const (
	low level = 10 * iota
	middle
	high
)

//tandem:kernel
func switches(i int, out, x []int32) {
	var s score
	switch v := x[i] % 30; v {
	default:
		s--
		fallthrough
	case low, middle:
		s += 5
		if i%2 == 0 {
			break
		}
		s *= 3
	case high, x[0]:
		return
	case 1, 2, 3:
		switch {
		case i > 20 && x[i-20] > 0 || x[len(x)-1-i] < 0:
			s = 100
		case v == 2:
			s = 200
		}
	}
	out[i] = int32(s)
}

//tandem:kernel
func loops(i int, out []int, x []int32, n int) {
	sum := 0
outer:
	for a := range n {
		for b := a; b >= 0; b -= 2 {
			switch {
			case (a+b+i)%7 == 0:
				continue outer
			case a*b > 40+i:
				break outer
			case b == 3:
				continue
			}
			var fresh int
			fresh += b
			sum += fresh
		}
		a *= 2 // the next round does not see this
		sum += a
	}
	limit := 3
	for range limit {
		limit++
		sum++
	}
	var k int
	var v int32
	for k, v = range x {
		if int(v)%5 == i%5 {
			break
		}
	}
	for b := uint8(250); b > 3; b += 3 { // ends by wrapping
		sum += int(b)
	}
	for {
		if sum /= 2; sum < 100 {
			break
		}
		k++
	}
	out[i] = sum*1000 + k + int(v)
}

// inStep has loops that all work-items run alike, with state carried across them.
//
//tandem:kernel
func inStep(i int, out array.Grid[int32], x []int32, rounds int, twice bool) {
	mine, shared, big := x[i], int32(1), false
	for r := range rounds {
		before := mine + shared
		shared = shared*3 + x[r]
		if twice {
			for k := r; k < rounds; k += 2 {
				big = big != (mine > x[k])
				mine ^= shared + int32(k)
			}
		}
		for range i % 3 {
			mine++
		}
		out.Set(r, i, before)
		if big {
			mine -= out.At(r/2, i)
		}
	}
	out.Set(0, i, mine+shared)
}

//tandem:kernel
func order(i int, out array.Grid[int], x []int) {
	a, b := x[i], i
	a, b = b, a+b
	row := 0
	row, x[i] = 1, row+7
	out.Set(row-1, i, x[i]+bump(x, i)*10)
	out.Set(row, i, out.At(0, i)+bumpGrid(out, i))
	x[i] += bump(x, i)
	q, r := divide(swap(a|1, b))
	if a > 3 && bump(x, i) > 0 || bump(x, i) < 0 {
		q = -q
	}
	out.Set(2, i, q*100+r+find(x, i, 9))
}

func bump(x []int, i int) int {
	x[i]++
	return x[i]
}

func bumpGrid(g array.Grid[int], i int) int {
	g.Set(0, i, g.At(0, i)+1)
	return 1
}

func swap(a, b int) (x, y int) {
	x, y = a, b
	return y, x
}

func divide(a, b int) (q, r int) {
	if a < 0 {
		return
	}
	q, r = a/b, a%b
	return
}

func find(x []int, i, tries int) int {
	for k := range tries {
		if (x[i]+k)%4 == 0 {
			return k
		}
	}
	return -1
}

// names uses what C, OpenCL C and our own code reserve.
//
//tandem:kernel
func names(kernel int, global, restrict []float32, float, tandem float32, _ int, l uint8) {
	const M_PI_2 = 3 //nolint:revive,staticcheck // a macro's name
	var NULL, half, größe, 数, from, lane, fault, words float32 = 1, 2, 3, 4, 5, 6, 7, 8
	{
		half := half + M_PI_2
		NULL += half
	}
	global[kernel] = restrict[kernel] + float + tandem + NULL + half + größe + 数 + from + lane + fault + words + float32(l)
}

// faults stops in the way that mode selects, at work-item 5.
//
//tandem:kernel
func faults(i int, out []int, g array.Grid[int], mode, far int) {
	off := 0
	if i == 5 {
		off = far
	}
	switch mode {
	case 0:
		out[i+off] = 1
	case 1:
		out[i] = g.At(0, off)
	case 2:
		out[i] = 100 / (i - 5)
	case 3:
		out[i] = 1 << off
	case 4:
		for k := 0; i == 5; k++ { // only the fault ends it
			out[i] += g.At(k, 0)
		}
	}
}
