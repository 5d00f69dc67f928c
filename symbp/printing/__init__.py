"""An expression as text.

- `templates`: how each symbol is spelt
- `tex`: LaTeX with indices
- `matrix`: LaTeX raised to vectors and matrices
- `plain`: that LaTeX as Unicode, for a terminal
"""
