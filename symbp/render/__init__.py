"""Results as text for people and programs. Single expressions are spelt by `symbp.printing`.

verification  what `verify` found
derivation/   what `latex` writes, with the words of `phrases` and the picture of `graph`
report        what `check` found, for a terminal; `report_story` says it for every format
report_json, report_github, html   the same for programs, pull requests and browsers
html_math     MathML, and the frame of a page
"""
