"""The compiled copy of machine.py."""


def load(dict values):
    global machine
    machine = values
