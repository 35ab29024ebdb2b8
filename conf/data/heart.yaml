# Heart disease in 297 Cleveland patients (Detrano et al., UCI).
path: harness:heart
target: num > 0
