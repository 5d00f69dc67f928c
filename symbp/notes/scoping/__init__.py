"""What one model consists of, before any of it has a meaning.

In reading order:

    definitions   which equations define a name
    customs       definitions in words or by custom
    scopes        a model's equations, definitions, facts and loss
    totals        the same model over many samples
"""
