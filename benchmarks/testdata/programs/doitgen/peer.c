#include "../peer.h"

void contract(int nr, int nq, int np, double out[restrict nr][nq][np], double a[restrict nr][nq][np], double c[restrict np][np]) {
#pragma omp parallel for collapse(2)
	for (int r = 0; r < nr; r++)
		for (int q = 0; q < nq; q++) {
			double *sum = out[r][q];
			for (int p = 0; p < np; p++) sum[p] = 0;
			for (int s = 0; s < np; s++) {
				double factor = a[r][q][s];
#pragma omp simd
				for (int p = 0; p < np; p++) sum[p] += factor * c[s][p];
			}
		}
}

int main(int argc, char **argv) {
	int nr = unknown(100), nq = unknown(90), np = unknown(120), steps = 5;
	size_t bytes = sizeof(double[nr][nq][np]);
	double (*a)[nq][np] = zeros(bytes), (*out)[nq][np] = zeros(bytes), (*c)[np] = zeros(sizeof(double[np][np]));
	for (int r = 0; r < nr; r++)
		for (int q = 0; q < nq; q++)
			for (int s = 0; s < np; s++) a[r][q][s] = (r * q + s) % 17 / 17.0;
	for (int s = 0; s < np; s++)
		for (int p = 0; p < np; p++) c[s][p] = (s * p + s) % 13 / 13.0;
	double start = now();
	for (int s = 0; s < steps; s++) contract(nr, nq, np, out, a, c);
	return finish(start, argc, argv, out, bytes);
}
