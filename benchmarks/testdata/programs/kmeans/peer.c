#include "../peer.h"

static inline float squared_distance(int dims, const float *a, const float *b) {
	float sum = 0;
#pragma omp simd reduction(+ : sum)
	for (int d = 0; d < dims; d++) sum += (a[d] - b[d]) * (a[d] - b[d]);
	return sum;
}

void assign(int n, int dims, int clusters, int32_t *restrict label, float points[restrict n][dims], float centres[restrict clusters][dims]) {
#pragma omp parallel for
	for (int i = 0; i < n; i++) {
		float best = INFINITY;
		int nearest = 0;
		for (int c = 0; c < clusters; c++) {
			float sum = squared_distance(dims, points[i], centres[c]);
			if (sum < best) best = sum, nearest = c;
		}
		label[i] = nearest;
	}
}

int main(int argc, char **argv) {
	int n = 100000, dims = unknown(16), clusters = unknown(40), steps = 4;
	float (*points)[dims] = zeros(sizeof(float[n][dims])), (*centres)[dims] = zeros(sizeof(float[clusters][dims]));
	int32_t *label = zeros(sizeof(int32_t[n]));
	for (int d = 0; d < dims; d++) {
		for (int i = 0; i < n; i++) points[i][d] = scramble(i * dims + d) % 256 / 64.0;
		for (int c = 0; c < clusters; c++) centres[c][d] = (c * c * 37 + d * d * 11 + c * d * 53) % 256 / 64.0;
	}
	double start = now();
	for (int s = 0; s < steps; s++) assign(n, dims, clusters, label, points, centres);
	return finish(start, argc, argv, label, sizeof(int32_t[n]));
}
