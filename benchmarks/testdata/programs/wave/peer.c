#include "../peer.h"

void advance(float *restrict old, const float *restrict u, const float *restrict courant2, int w, int h) {
#pragma omp parallel for
	for (int y = 1; y < h - 1; y++)
#pragma omp simd
		for (int i = y * w + 1; i < y * w + w - 1; i++) {
			float laplacian = u[i - 1] + u[i + 1] + u[i - w] + u[i + w] - 4 * u[i];
			old[i] = 2 * u[i] - old[i] + courant2[i] * laplacian;
		}
}

int main(int argc, char **argv) {
	int h = 900, w = 1100, steps = 200;
	size_t bytes = sizeof(float[h * w]);
	float *u = zeros(bytes), *old = zeros(bytes), *courant2 = zeros(bytes);
	for (int i = 0; i < h * w; i++) u[i] = old[i] = (i / w * 7 + i % w * 13) % 101 / 101.0, courant2[i] = 0.1 + i / w / 100 * 0.02;
	double start = now();
	for (int s = 0; s < steps; s++) {
		advance(old, u, courant2, w, h);
		SWAP(u, old);
	}
	return finish(start, argc, argv, u, bytes);
}
