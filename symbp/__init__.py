"""Prove backpropagation derivations, check notes, and train with the proved formulas."""
