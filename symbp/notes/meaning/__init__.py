"""From a scope to a `Network`, and from a step to a `Claim` about it.

In reading order:

    readings      the choices that notation leaves open
    axes          axes, by unification
    values        scalars, vectors, matrices and Jacobians
    signatures    each quantity's axes
    lowering      terms to values, with quantities, products, sums, patterns, calls and calculus
    templates     definitions with arguments
    abbreviations a name for part of a formula
    context       what the prose and the declarations say
    emission      signatures to quantities
    unknowns      what the notes leave open
    models        all the definitions, in order
    fallbacks     another statement, where the first is not read
    claims        one reading of one step
"""
