# The groups and their default options. `python -m harness --cfg` prints every key with its
# default, and docs/reference.md says what each one means.
defaults:
  - _self_
  - data: null
  - cv: auto
  - features: auto
  - resample: none
  - search: tpe
  - model: auto
  - executor: local
  - experiment: null

seed: 0
