#include <omp.h>

#include "../peer.h"

// The first thread adds to rho. Each of the others has a grid of zeros in spare, which is too large for its stack.
void deposit(int n, int side, const double *x, const double *y, const double *charge, double rho[side][side], double spare[][side][side]) {
#pragma omp parallel
	{
		int thread = omp_get_thread_num();
		double (*mine)[side] = thread ? spare[thread - 1] : rho;
#pragma omp for
		for (int p = 0; p < n; p++) {
			int i = y[p], j = x[p], i1 = i + 1 < side ? i + 1 : 0, j1 = j + 1 < side ? j + 1 : 0;
			double fy = y[p] - i, fx = x[p] - j, q = charge[p];
			mine[i][j] += q * (1 - fy) * (1 - fx);
			mine[i][j1] += q * (1 - fy) * fx;
			mine[i1][j] += q * fy * (1 - fx);
			mine[i1][j1] += q * fy * fx;
		}
#pragma omp for
		for (int i = 0; i < side; i++)
			for (int t = 0; t < omp_get_num_threads() - 1; t++)
				for (int j = 0; j < side; j++) rho[i][j] += spare[t][i][j], spare[t][i][j] = 0;
	}
}

int main(int argc, char **argv) {
	int side = 1000, n = 1000000, steps = 10;
	size_t bytes = sizeof(double[side][side]);
	double *x = zeros(sizeof(double[n])), *y = zeros(sizeof(double[n])), *charge = zeros(sizeof(double[n]));
	void *rho = zeros(bytes), *spare = zeros(bytes * omp_get_max_threads());
	for (long p = 0; p < n; p++) x[p] = noise(p) * side, y[p] = p * p % 999983 * 104729 % 999983 / 999983.0 * side, charge[p] = 1 + p % 7 / 7.0;
	double start = now();
	for (int s = 0; s < steps; s++) deposit(n, side, x, y, charge, rho, spare);
	return finish(start, argc, argv, rho, bytes);
}
