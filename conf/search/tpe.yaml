method: sampler
sampler:
  _target_: optuna.samplers.TPESampler
race: true
