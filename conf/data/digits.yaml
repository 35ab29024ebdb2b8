# 1,797 handwritten digits of 8 by 8 pixels (Alpaydin and Kaynak, UCI).
loader: sklearn.datasets.load_digits
target: target
