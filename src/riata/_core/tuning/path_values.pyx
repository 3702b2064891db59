"""The compiled copy of path.py."""


def load(dict values):
    global tuning
    tuning = values
