# The values of bonds with 1 to 60 half-yearly coupons left, from a curve of monthly discount factors.
params: {n: 100_000, months: 362, steps: 16}
x-suite: reordered
arrays:
  book: {type: float64, shape: [n, 3], init: "(j==0)*1000*(1+i%7) + (j==1)*(1+i%13)/200.0 + (j==2)*(1+i*i%1000003*7919%1000003%10950)/365.0"}
  curve: {type: float64, shape: [months], init: "exp(-0.003*i)"}
  value: {type: float64, shape: [n], init: 0}
kernels:
  price: {go: kernels.go}
run:
  - repeat: steps
    do:
      - price(value, book, curve)
outputs: [value]
