#include <omp.h>

#include "../peer.h"

// Each thread takes a band of columns, and walks it row by row.
void describe(int rows, int cols, double *restrict mean, double *restrict variance, double x[restrict rows][cols]) {
#pragma omp parallel
	{
		int thread = omp_get_thread_num(), threads = omp_get_num_threads();
		int from = cols * thread / threads, width = cols * (thread + 1) / threads - from;
		double sum[width], squares[width];
		for (int j = 0; j < width; j++) sum[j] = squares[j] = 0;
		for (int i = 0; i < rows; i++)
#pragma omp simd
			for (int j = 0; j < width; j++) sum[j] += x[i][from + j];
		for (int j = 0; j < width; j++) mean[from + j] = sum[j] / rows;
		for (int i = 0; i < rows; i++)
#pragma omp simd
			for (int j = 0; j < width; j++) {
				double d = x[i][from + j] - mean[from + j];
				squares[j] += d * d;
			}
		for (int j = 0; j < width; j++) variance[from + j] = squares[j] / (rows - 1);
	}
}

int main(int argc, char **argv) {
	int rows = 20000, cols = 300, steps = 20;
	double (*x)[cols] = zeros(sizeof(double[rows][cols])), *mean = zeros(sizeof(double[cols])), *variance = zeros(sizeof(double[cols]));
	for (int i = 0; i < rows; i++)
		for (int j = 0; j < cols; j++) x[i][j] = (i * 7 + j * 13) % 101 * (j % 9 + 1) / 10.0;
	double start = now();
	for (int s = 0; s < steps; s++) describe(rows, cols, mean, variance, x);
	return finish(start, argc, argv, variance, sizeof(double[cols]));
}
