# The classes are left as they are.
step: null
