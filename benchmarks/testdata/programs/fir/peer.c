#include "../peer.h"

// Tap by tap, on blocks of samples that stay in the cache.
void filter(int n, int order, float *restrict y, const float *restrict x, const float *restrict taps) {
	enum { block = 2048 };
#pragma omp parallel for
	for (int from = 0; from < n; from += block) {
		int to = imin(from + block, n);
		memset(y + from, 0, sizeof(float[to - from]));
		for (int k = 0; k < order; k++) {
			float tap = taps[k];
#pragma omp simd
			for (int i = imax(from, k); i < to; i++) y[i] += tap * x[i - k];
		}
	}
}

int main(int argc, char **argv) {
	int n = 2000000, order = unknown(128), steps = 4;
	float *x = zeros(sizeof(float[n])), *y = zeros(sizeof(float[n])), *taps = zeros(sizeof(float[order]));
	for (int i = 0; i < n; i++) x[i] = noise(i) - 0.5;
	for (int k = 0; k < order; k++) taps[k] = imin(k + 1, order - k) / 4096.0;
	double start = now();
	for (int s = 0; s < steps; s++) {
		filter(n, order, y, x, taps);
		SWAP(x, y);
	}
	return finish(start, argc, argv, x, sizeof(float[n]));
}
