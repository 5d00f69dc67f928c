"""What it takes to read notes as a network, beyond what it takes to check them.

A step that is checked may stay undecided, but a network has to be one thing. So here custom settles what a
forward pass leaves unsaid, and each such choice is recorded for the user to see.

idioms (syntax trees) -> conventions (one model) -> roles, counts -> leftovers (nothing was lost)
"""
