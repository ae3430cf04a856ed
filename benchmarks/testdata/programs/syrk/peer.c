#include "../peer.h"

static inline double dot(int n, const double *x, const double *y) {
	double sum = 0;
#pragma omp simd reduction(+ : sum)
	for (int k = 0; k < n; k++) sum += x[k] * y[k];
	return sum;
}

void update(int n, int depth, double c[restrict n][n], double a[restrict n][depth], double alpha, double beta) {
#pragma omp parallel for schedule(dynamic, 8)
	for (int i = 0; i < n; i++)
		for (int j = 0; j <= i; j++) c[i][j] = alpha * dot(depth, a[i], a[j]) + beta * c[i][j];
}

int main(int argc, char **argv) {
	int n = 700, depth = 500, steps = 6;
	double (*c)[n] = zeros(sizeof(double[n][n])), (*a)[depth] = zeros(sizeof(double[n][depth]));
	for (int i = 0; i < n; i++) {
		for (int j = 0; j < n; j++) c[i][j] = (i * 11 + j * 5) % 103 / 103.0;
		for (int k = 0; k < depth; k++) a[i][k] = (i * 7 + k * 13) % 101 / 101.0;
	}
	double start = now();
	for (int s = 0; s < steps; s++) update(n, depth, c, a, 1.5, 1.2);
	return finish(start, argc, argv, c, sizeof(double[n][n]));
}
