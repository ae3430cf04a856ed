# One level of Daubechies' wavelet transform with eight taps, on channels that are extended periodically.
params: {channels: 200, n: 6000, steps: 200}
arrays:
  signal: {type: float32, shape: [channels, n], init: "(i*n+j)*(i*n+j)%1000003*7919%1000003/1000003.0-0.5"}
  bands: {type: float32, shape: [channels, n], init: 0}
kernels:
  analyse: {go: kernels.go}
run:
  - repeat: steps
    do:
      - call: analyse(bands, signal)
        over: [channels, n/2]
outputs: [bands]
