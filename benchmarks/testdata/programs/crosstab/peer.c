#include "../peer.h"

void tabulate(int n, int districts, int groups, const int16_t *district, const int8_t *age, const double *weight, double *table) {
#pragma omp parallel for reduction(+ : table[:districts * groups])
	for (int i = 0; i < n; i++)
		if (age[i] >= 0) table[district[i] * groups + imin(age[i] / 5, groups - 1)] += weight[i];
}

int main(int argc, char **argv) {
	int n = unknown(2000000), districts = unknown(400), groups = unknown(18), steps = 25;
	int16_t *district = zeros(sizeof(int16_t[n]));
	int8_t *age = zeros(n);
	double *weight = zeros(sizeof(double[n])), *table = zeros(sizeof(double[districts][groups]));
	for (int i = 0; i < n; i++) {
		district[i] = (scramble(i) + i) % districts;
		age[i] = imax(scramble(i) % 100 - 2, -1);
		weight[i] = 0.5 + i % 31 / 20.0;
	}
	double start = now();
	for (int s = 0; s < steps; s++) tabulate(n, districts, groups, district, age, weight, table);
	return finish(start, argc, argv, table, sizeof(double[districts][groups]));
}
