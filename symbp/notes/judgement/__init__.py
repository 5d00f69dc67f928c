"""From claims to verdicts. Most of it is reasons not to refute.

In reading order:

    partials      derivatives with the rest held fixed
    ignorance     verdicts that turn on what is unsaid
    premises      equations that are no identities
    suppositions  what would make a failing step true
    judging       one step, over all its readings
    arithmetic    worked examples
    isolation     plain algebra, with no definitions
    layouts       other layouts of derivatives
    mending       the words and the repair for a mistake
    retyping      that repair as the author would type it
    review        all the steps of a model
    consequences  which mistakes follow from which
"""
