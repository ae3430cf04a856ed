#include "../peer.h"

typedef struct {
	double face, rate, maturity;
} bond;

static inline double discount(const double *curve, double years) {
	int month = 12 * years;
	double part = 12 * years - month;
	return curve[month] + part * (curve[month + 1] - curve[month]);
}

void price(int n, double *restrict value, const bond *book, const double *curve) {
#pragma omp parallel for
	for (int i = 0; i < n; i++) {
		bond b = book[i];
		double total = b.face * discount(curve, b.maturity), coupon = b.face * b.rate / 2;
		int payments = ceil(2 * b.maturity);
#pragma omp simd reduction(+ : total)
		for (int k = 0; k < payments; k++) total += coupon * discount(curve, b.maturity - 0.5 * k);
		value[i] = total;
	}
}

int main(int argc, char **argv) {
	int n = unknown(100000), months = 362, steps = 16;
	bond *book = zeros(sizeof(bond[n]));
	double *curve = zeros(sizeof(double[months])), *value = zeros(sizeof(double[n]));
	for (int i = 0; i < n; i++) book[i] = (bond){1000 * (1 + i % 7), (1 + i % 13) / 200.0, (1 + scramble(i) % 10950) / 365.0};
	for (int m = 0; m < months; m++) curve[m] = exp(-0.003 * m);
	double start = now();
	for (int s = 0; s < steps; s++) price(n, value, book, curve);
	return finish(start, argc, argv, value, sizeof(double[n]));
}
