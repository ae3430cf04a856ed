#include "../peer.h"

void softmax(int rows, int cols, float y[restrict rows][cols], float x[restrict rows][cols]) {
#pragma omp parallel for
	for (int i = 0; i < rows; i++) {
		float *in = x[i], *out = y[i];
		float top = in[0], sum = 0;
#pragma omp simd reduction(max : top)
		for (int j = 0; j < cols; j++) top = in[j] > top ? in[j] : top;
#pragma omp simd reduction(+ : sum)
		for (int j = 0; j < cols; j++) sum += out[j] = expf(in[j] - top);
#pragma omp simd
		for (int j = 0; j < cols; j++) out[j] /= sum;
	}
}

int main(int argc, char **argv) {
	int rows = 4000, cols = 1000, steps = 6;
	size_t bytes = sizeof(float[rows][cols]);
	float (*x)[cols] = zeros(bytes), (*y)[cols] = zeros(bytes);
	for (int i = 0; i < rows; i++)
		for (int j = 0; j < cols; j++) x[i][j] = (i * 7 + j * 13) % 101 / 10.0;
	double start = now();
	for (int s = 0; s < steps; s++) softmax(rows, cols, y, x);
	return finish(start, argc, argv, y, bytes);
}
