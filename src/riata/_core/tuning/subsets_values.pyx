"""The compiled copy of subsets.py."""


def load(dict values):
    global subsets
    subsets = values
