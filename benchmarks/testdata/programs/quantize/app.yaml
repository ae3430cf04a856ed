# A network's weights as signed bytes, in groups of 32 that are each scaled by their largest magnitude.
params: {groups: 60_000, size: 32, steps: 120}
arrays:
  weights: {type: float32, shape: [groups, size], init: "((i*size+j)*(i*size+j)%1000003*7919%1000003-500000)*(i%11)/4194304.0"}
  codes: {type: int8, shape: [groups, size], init: 0}
  scales: {type: float32, shape: [groups], init: 0}
kernels:
  encode: {go: kernels.go}
run:
  - repeat: steps
    do:
      - encode(scales, codes, weights)
outputs: [codes]
