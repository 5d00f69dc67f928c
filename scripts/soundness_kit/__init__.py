"""Generated claims, and an evaluator to judge symbp's verdicts on them.

Only `engine` and `faults` import symbp. The trees, their generators and the evaluator share no code with it.
"""
