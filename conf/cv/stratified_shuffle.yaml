kind: stratified_shuffle
