#include "../peer.h"

typedef struct {
	int32_t from, length;
} edge;

void relax(int n, int32_t *restrict next, const int32_t *dist, const int32_t *first, const edge *edges) {
#pragma omp parallel for
	for (int v = 0; v < n; v++) {
		int32_t best = dist[v];
		for (int k = first[v]; k < first[v + 1]; k++) {
			int32_t d = dist[edges[k].from];
			if (d != INT32_MAX) best = imin(best, d + edges[k].length);
		}
		next[v] = best;
	}
}

int main(int argc, char **argv) {
	int n = unknown(100000), m = 10 * n, steps = 45;
	int32_t *first = zeros(sizeof(int32_t[n + 1])), *dist = zeros(sizeof(int32_t[n])), *next = zeros(sizeof(int32_t[n]));
	edge *edges = zeros(sizeof(edge[m]));
	for (int v = 0; v <= n; v++) first[v] = imin(10 * v + scramble(v) % 10, m);
	for (int k = 0; k < m; k++) edges[k] = (edge){(scramble(k) + k) % n, 1 + k * 37 % 100};
	for (int v = 1; v < n; v++) dist[v] = INT32_MAX;
	double start = now();
	for (int s = 0; s < steps; s++) {
		relax(n, next, dist, first, edges);
		SWAP(dist, next);
	}
	return finish(start, argc, argv, dist, sizeof(int32_t[n]));
}
