#include "../peer.h"

static const float low[8] = {0.23037781, 0.71484657, 0.63088077, -0.02798377, -0.18703481, 0.03084138, 0.03288301, -0.01059740};
static const float high[8] = {-0.01059740, -0.03288301, 0.03084138, 0.18703481, -0.02798377, -0.63088077, 0.71484657, -0.23037781};

static inline void filter(float *smooth, float *detail, const float *x) {
	float s = 0, d = 0;
#pragma GCC unroll 8
	for (int t = 0; t < 8; t++) s += low[t] * x[t], d += high[t] * x[t];
	*smooth = s, *detail = d;
}

// The three outputs that wrap are done apart, so that the rest vectorises.
void analyse(int channels, int n, float bands[restrict channels][n], float signal[restrict channels][n]) {
#pragma omp parallel for
	for (int c = 0; c < channels; c++) {
		int half = n / 2;
		const float *x = signal[c];
		float *smooth = bands[c], *detail = smooth + half;
#pragma omp simd
		for (int k = 0; k < half - 3; k++) filter(smooth + k, detail + k, x + 2 * k);
		for (int k = half - 3; k < half; k++) {
			float wrapped[8];
			for (int t = 0; t < 8; t++) wrapped[t] = x[(2 * k + t) % n];
			filter(smooth + k, detail + k, wrapped);
		}
	}
}

int main(int argc, char **argv) {
	int channels = unknown(200), n = unknown(6000), steps = 200;
	size_t bytes = sizeof(float[channels][n]);
	float (*signal)[n] = zeros(bytes), (*bands)[n] = zeros(bytes);
	for (int c = 0; c < channels; c++)
		for (int j = 0; j < n; j++) signal[c][j] = noise(c * n + j) - 0.5;
	double start = now();
	for (int s = 0; s < steps; s++) analyse(channels, n, bands, signal);
	return finish(start, argc, argv, bands, bytes);
}
