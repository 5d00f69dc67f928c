from __future__ import annotations
class Arithmetic:
    def __init__(self, model): pass
    def judge(self, equation): return None
