#include "../peer.h"

void convolve(int n, int size, float dst[restrict n][n], float src[restrict][n + size - 1], float filter[restrict size][size]) {
#pragma omp parallel for
	for (int i = 0; i < n; i++) {
		float *out = dst[i];
		memset(out, 0, sizeof dst[i]);
		for (int p = 0; p < size; p++)
			for (int q = 0; q < size; q++) {
				const float *in = &src[i + p][q], weight = filter[p][q];
#pragma omp simd
				for (int j = 0; j < n; j++) out[j] += weight * in[j];
			}
	}
}

int main(int argc, char **argv) {
	int n = 1500, size = unknown(7), steps = 8, m = n + size - 1;
	float (*src)[m] = zeros(sizeof(float[m][m])), (*filter)[size] = zeros(sizeof(float[size][size]));
	void *dst = zeros(sizeof(float[n][n]));
	for (int i = 0; i < m; i++)
		for (int j = 0; j < m; j++) src[i][j] = (i * 7 + j * 13) % 101 / 101.0;
	for (int p = 0; p < size; p++)
		for (int q = 0; q < size; q++) filter[p][q] = (p * 3 + q * 5) % 11 / 250.0;
	double start = now();
	for (int s = 0; s < steps; s++) convolve(n, size, dst, src, filter);
	return finish(start, argc, argv, dst, sizeof(float[n][n]));
}
