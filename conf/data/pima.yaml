# Diabetes in 768 Pima women (Smith et al., NIDDK).
path: harness:pima
target: diabetes
