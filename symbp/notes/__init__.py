"""Reading notes, for `check` and as a network. Each part imports only from those above it.

In reading order:

    syntax/       file, math spans, trees with positions
    prose/        what the sentences say
    names/        equations between named quantities
    scoping/      what one model consists of
    meaning/      a network, and a claim for each reading of a step
    judgement/    verdicts and repairs
    assembly      gathers a model's scope from the document
    splitting     where one model ends and the next begins
    borrowing     fills gaps from a network
    reporting     findings to plain records
    checking      `check`
    forward/      the roles and idioms of a forward pass
    learning      `read_network`
"""
