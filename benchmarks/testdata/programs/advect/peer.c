#include "../peer.h"

static inline float upwind(float speed, float before, float here, float after) {
	return speed * ((speed > 0 ? here : after) - (speed > 0 ? before : here));
}

// The two ends of a row, which wrap, are done apart, so that the rest vectorises.
void carry(int n, float next[restrict n][n][n], float q[n][n][n], float u[n][n][n], float v[n][n][n], float w[n][n][n]) {
#pragma omp parallel for
	for (int i = 0; i < n; i++) {
		int im = (i + n - 1) % n, ip = (i + 1) % n, last = n - 1;
		for (int j = 0; j < n; j++) {
			int jm = j ? j - 1 : last, jp = j < last ? j + 1 : 0;
			const float *row = q[i][j];
#define CELL(km, k, kp) \
	next[i][j][k] = row[k] - (upwind(u[i][j][k], q[im][j][k], row[k], q[ip][j][k]) + upwind(v[i][j][k], q[i][jm][k], row[k], q[i][jp][k]) + \
	                          upwind(w[i][j][k], row[km], row[k], row[kp]))
			CELL(last, 0, 1);
#pragma omp simd
			for (int k = 1; k < last; k++) CELL(k - 1, k, k + 1);
			CELL(last - 1, last, 0);
		}
	}
}

int main(int argc, char **argv) {
	int n = unknown(96), steps = 100;
	size_t bytes = sizeof(float[n][n][n]);
	float (*tracer)[n][n] = zeros(bytes), (*next)[n][n] = zeros(bytes), (*u)[n][n] = zeros(bytes), (*v)[n][n] = zeros(bytes), (*w)[n][n] = zeros(bytes);
	for (int i = 0; i < n; i++)
		for (int j = 0; j < n; j++)
			for (int k = 0; k < n; k++) {
				tracer[i][j][k] = (i / 8 + j / 12 + k / 16) % 5;
				u[i][j][k] = ((j + k) % 41 - 20) / 80.0;
				v[i][j][k] = ((i + k) % 37 - 18) / 80.0;
				w[i][j][k] = ((i + j) % 31 - 15) / 80.0;
			}
	double start = now();
	for (int s = 0; s < steps; s++) {
		carry(n, next, tracer, u, v, w);
		SWAP(tracer, next);
	}
	return finish(start, argc, argv, tracer, bytes);
}
