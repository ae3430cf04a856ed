#include "../peer.h"

static const int dx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, dy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const float weight[9] = {4.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 36, 1.0 / 36, 1.0 / 36, 1.0 / 36};

#define LATTICE(name) float name[restrict 9][n][n]

static inline __attribute__((always_inline)) void cell(int n, LATTICE(dst), LATTICE(src), float omega, int up, int y, int down, int left, int x, int right) {
	float rho = 0, ux = 0, uy = 0;
#define PULLED(q) src[q][dy[q] > 0 ? up : dy[q] < 0 ? down : y][dx[q] > 0 ? left : dx[q] < 0 ? right : x]
#pragma GCC unroll 9
	for (int q = 0; q < 9; q++) {
		float f = PULLED(q);
		rho += f, ux += dx[q] * f, uy += dy[q] * f;
	}
	ux /= rho, uy /= rho;
#pragma GCC unroll 9
	for (int q = 0; q < 9; q++) {
		float f = PULLED(q), cu = dx[q] * ux + dy[q] * uy;
		float equilibrium = weight[q] * rho * (1 + 3 * cu + 4.5f * cu * cu - 1.5f * (ux * ux + uy * uy));
		dst[q][y][x] = f + omega * (equilibrium - f);
	}
}

// The two columns that wrap are done apart, so that the rest vectorises.
void step(int n, LATTICE(dst), LATTICE(src), float omega) {
#pragma omp parallel for
	for (int y = 0; y < n; y++) {
		int up = (y + n - 1) % n, down = (y + 1) % n;
		cell(n, dst, src, omega, up, y, down, n - 1, 0, 1);
#pragma omp simd
		for (int x = 1; x < n - 1; x++) cell(n, dst, src, omega, up, y, down, x - 1, x, x + 1);
		cell(n, dst, src, omega, up, y, down, n - 2, n - 1, 0);
	}
}

int main(int argc, char **argv) {
	int n = 600, steps = 60;
	size_t bytes = sizeof(float[9][n][n]);
	float (*f)[n][n] = zeros(bytes), (*g)[n][n] = zeros(bytes);
	for (int q = 0; q < 9; q++)
		for (int y = 0; y < n; y++)
			for (int x = 0; x < n; x++) f[q][y][x] = (q == 0 ? 16 : q < 5 ? 4 : 1) / 36.0 * (1 + (q * 29 + y * 7 + x * 13) % 101 / 1010.0);
	double start = now();
	for (int s = 0; s < steps; s++) {
		step(n, g, f, 1.2f);
		SWAP(f, g);
	}
	return finish(start, argc, argv, f, bytes);
}
