#include "../peer.h"

void predict(int n, int d, float *restrict miss, float x[n][d], const float *w, const uint8_t *label) {
#pragma omp parallel for
	for (int i = 0; i < n; i++) {
		float z = 0;
#pragma omp simd reduction(+ : z)
		for (int j = 0; j < d; j++) z += w[j] * x[i][j];
		miss[i] = 1 / (1 + expf(-z)) - label[i];
	}
}

void descend(int n, int d, float *restrict w, float x[n][d], const float *miss, float rate) {
	float slope[d];
	memset(slope, 0, sizeof slope);
#pragma omp parallel for reduction(+ : slope[:d])
	for (int i = 0; i < n; i++) {
		float m = miss[i];
#pragma omp simd
		for (int j = 0; j < d; j++) slope[j] += m * x[i][j];
	}
	for (int j = 0; j < d; j++) w[j] -= rate * slope[j] / n;
}

int main(int argc, char **argv) {
	int n = unknown(30000), d = unknown(100), steps = 90;
	float (*x)[d] = zeros(sizeof(float[n][d])), *w = zeros(sizeof(float[d])), *miss = zeros(sizeof(float[n]));
	uint8_t *label = zeros(n);
	for (int i = 0; i < n; i++) {
		for (int j = 0; j < d; j++) x[i][j] = noise(i * d + j) - 0.5;
		label[i] = scramble(i * d) > 200000 + i % 7 * 100000;
	}
	double start = now();
	for (int s = 0; s < steps; s++) {
		predict(n, d, miss, x, w, label);
		descend(n, d, w, x, miss, 2);
	}
	return finish(start, argc, argv, w, sizeof(float[d]));
}
