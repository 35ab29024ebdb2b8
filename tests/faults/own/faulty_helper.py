"""Imported only while fitting, and never named in a config."""

from sklearn.tree import DecisionTreeClassifier


def make_tree(depth):
    return DecisionTreeClassifier(max_depth=depth, random_state=0)
