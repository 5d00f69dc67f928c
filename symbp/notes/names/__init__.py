"""From syntax trees to equations between named quantities.

In reading order:

    terms         the nodes of a resolved tree
    symbols       which letters are functions, and which superscripts are labels
    resolution    trees to terms, by those decisions
    equations     the steps and declarations of a document
    naming        which subscripts are indices, and which are part of a name
    namesakes     two spellings of one quantity, and one spelling of two
    labels        y as a model's output, and as its label
    samples       a batch's columns and classes
    members       sums over a set of samples
    affine        weighted sums and their biases
    dummies       a bias as the weight of a dummy input
    stacked       vectors that take in the bias
    iterates      updates that count their steps
    slips         a wrong index on the left of a definition
    instances     a general error term over numbered layers or entries
"""
