package bellman

import "math"

const unreached = math.MaxInt32

type edge struct{ from, length int32 }

//tandem:kernel
func relax(v int, next, dist, first []int32, edges []edge) {
	best := dist[v]
	for k := first[v]; k < first[v+1]; k++ {
		e := edges[k]
		if dist[e.from] == unreached {
			continue
		}
		best = min(best, dist[e.from]+e.length)
	}
	next[v] = best
}
