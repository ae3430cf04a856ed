#include <omp.h>

#include "../peer.h"

// Each thread takes a band of columns, and walks it row by row.
void multiply(int n, float *restrict y, float a[restrict n][n], const float *restrict x) {
	memset(y, 0, sizeof(float[n]));
#pragma omp parallel
	{
		int thread = omp_get_thread_num(), threads = omp_get_num_threads();
		int from = n * thread / threads, to = n * (thread + 1) / threads;
		for (int i = 0; i < n; i++) {
			const float *row = a[i], factor = x[i];
#pragma omp simd
			for (int j = from; j < to; j++) y[j] += row[j] * factor;
		}
	}
}

int main(int argc, char **argv) {
	int n = 4000, steps = 30;
	float (*a)[n] = zeros(sizeof(float[n][n])), *x = zeros(sizeof(float[n])), *y = zeros(sizeof(float[n]));
	for (int i = 0; i < n; i++) {
		x[i] = i % 103 / 103.0;
		for (int j = 0; j < n; j++) a[i][j] = (i * 7 + j * 13) % 101 / (50.0 * n);
	}
	double start = now();
	for (int s = 0; s < steps; s++) {
		multiply(n, y, a, x);
		SWAP(x, y);
	}
	return finish(start, argc, argv, x, sizeof(float[n]));
}
