#include "../peer.h"

void count_links(int n, int links, const int32_t *source, int32_t *degree) {
#pragma omp parallel for reduction(+ : degree[:n])
	for (int e = 0; e < links; e++) degree[source[e]]++;
}

void iterate(int n, float *restrict rank, float *restrict share, const int32_t *degree, const int32_t *first, const int32_t *source, float damping) {
#pragma omp parallel for simd
	for (int v = 0; v < n; v++) share[v] = rank[v] / imax(degree[v], 1);
#pragma omp parallel for
	for (int v = 0; v < n; v++) {
		float sum = 0;
		for (int e = first[v]; e < first[v + 1]; e++) sum += share[source[e]];
		rank[v] = (1 - damping) / n + damping * sum;
	}
}

int main(int argc, char **argv) {
	int n = 200000, links = 16 * n, steps = 20;
	int32_t *first = zeros(sizeof(int32_t[n + 1])), *source = zeros(sizeof(int32_t[links])), *degree = zeros(sizeof(int32_t[n]));
	float *rank = zeros(sizeof(float[n])), *share = zeros(sizeof(float[n]));
	for (int v = 0; v <= n; v++) first[v] = imin(16 * v + scramble(v) % 16, links);
	for (int e = 0; e < links; e++) source[e] = (scramble(e) + e) % n;
	for (int v = 0; v < n; v++) rank[v] = 1.0 / n;
	double start = now();
	count_links(n, links, source, degree);
	for (int s = 0; s < steps; s++) iterate(n, rank, share, degree, first, source, 0.85f);
	return finish(start, argc, argv, rank, sizeof(float[n]));
}
