method: sampler
sampler:
  _target_: optuna.samplers.RandomSampler
