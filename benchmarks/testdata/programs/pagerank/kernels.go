package pagerank

//tandem:kernel
//tandem:reduce degree: sum
func countLinks(e int, source, degree []int32) { degree[source[e]]++ }

//tandem:kernel
func divide(v int, share, rank []float32, degree []int32) {
	share[v] = rank[v] / float32(max(degree[v], 1))
}

//tandem:kernel
func gather(v int, rank, share []float32, first, source []int32, damping float32) {
	var sum float32
	for _, u := range source[first[v]:first[v+1]] {
		sum += share[u]
	}
	rank[v] = (1-damping)/float32(len(rank)) + damping*sum
}
