# The autocorrelation of overlapping frames of a sound, as a pitch detector needs it.
params: {frames: 500, size: 1200, hop: 480, lags: 400, steps: 6}
x-suite: reordered
arrays:
  sound: {type: float32, shape: [frames*hop+size], init: "i%109/109.0 + i*i%1000003*7919%1000003/1000003.0 - 1"}
  r: {type: float32, shape: [frames, lags], init: 0}
kernels:
  correlate: {go: kernels.go}
run:
  - repeat: steps
    do:
      - correlate(r, sound, size, hop)
outputs: [r]
