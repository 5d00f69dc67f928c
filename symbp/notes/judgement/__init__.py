"""From claims to verdicts. Most of it is reasons not to refute.

In reading order:

    partials      derivatives with the rest held fixed
    ignorance     verdicts that turn on what is unsaid
    premises      equations that are no identities
    domains       labels that are +1 or -1, and dummy inputs
    suppositions  what would make a failing step true
    judging       one step, over all its readings
    arithmetic    worked examples
    isolation     plain algebra, with no definitions
    absorption    a bias that has gone in among the weights
    thresholds    a perceptron's step function
    excuses       values put in, and equations run together
    updates       which loss and which rule a Δw follows
    layouts       other layouts of derivatives
    rivals        quantities with two definitions
    requirements  premises that bar a counterexample
    mending       the words and the repair for a mistake
    retyping      that repair as the author would type it
    review        all the steps of a model
    consequences  which mistakes follow from which
"""
