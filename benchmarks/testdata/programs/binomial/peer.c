#include "../peer.h"

enum { levels = 256 };

static inline double larger(double a, double b) { return a > b ? a : b; }

double american_put(double spot, double strike, double years, double rate, double volatility) {
	double dt = years / levels, move = volatility * sqrt(dt), up = exp(move), growth = exp(rate * dt);
	double p = (growth - 1 / up) / (up - 1 / up), p_up = p / growth, p_down = (1 - p) / growth;
	double stock[levels + 1], value[levels + 1];
	for (int j = 0; j <= levels; j++) {
		stock[j] = spot * exp(move * (2 * j - levels));
		value[j] = larger(strike - stock[j], 0);
	}
	for (int level = levels - 1; level >= 0; level--)
#pragma omp simd
		for (int j = 0; j <= level; j++) {
			stock[j] *= up;
			value[j] = larger(p_up * value[j + 1] + p_down * value[j], strike - stock[j]);
		}
	return value[0];
}

int main(int argc, char **argv) {
	int n = 12000;
	size_t bytes = sizeof(double[n]);
	double *price = zeros(bytes), *spot = zeros(bytes), *strike = zeros(bytes), *years = zeros(bytes);
	for (int i = 0; i < n; i++) spot[i] = 80 + i % 101 * 0.4, strike[i] = 90 + i % 103 * 0.2, years[i] = 0.25 + i % 8 * 0.25;
	double start = now();
#pragma omp parallel for
	for (int i = 0; i < n; i++) price[i] = american_put(spot[i], strike[i], years[i], 0.04, 0.3);
	return finish(start, argc, argv, price, bytes);
}
