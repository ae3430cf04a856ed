# Logistic regression by gradient descent, on a flat table with a row for each sample.
params: {n: 30_000, d: 100, steps: 90}
x-suite: reordered
arrays:
  x: {type: float32, shape: [n*d], init: "i*i%1000003*7919%1000003/1000003.0-0.5"}
  label: {type: uint8, shape: [n], init: "i*d*i*d%1000003*7919%1000003 > 200000+i%7*100000"}
  w: {type: float32, shape: [d], init: 0}
  miss: {type: float32, shape: [n], init: 0}
kernels:
  predict: {go: kernels.go}
  descend: {go: kernels.go}
run:
  - repeat: steps
    do:
      - predict(miss, x, w, label)
      - descend(w, x, miss, 2.0)
outputs: [w]
