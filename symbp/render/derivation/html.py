"""A document as one page that needs no script, font or network."""

from symbp.render.derivation.document import Block, Display, Document, Heading, Items, Math, Paragraph, Words
from symbp.render.derivation.layout import aligned
from symbp.render.graph import GRAPH_STYLE, Drawing
from symbp.render.html_math import MATH_FONTS, mathml, page, text

_STYLE = f"""
:root {{ color-scheme: light dark; --ink: #1c2128; --paper: #fff; --faint: #8b949e; --mark: #c2410c;
  --box: #f3f5f7; --weight: #e0ecff; }}
@media (prefers-color-scheme: dark) {{
  :root {{ --ink: #e6edf3; --paper: #0d1117; --faint: #6e7681; --mark: #fb923c;
    --box: #1b222b; --weight: #17304f; }}
}}
body {{ max-width: 52rem; margin: 2rem auto; padding: 0 1rem; color: var(--ink); background: var(--paper);
  font: 17px/1.6 system-ui, sans-serif; overflow-wrap: anywhere; }}
h2 {{ margin-top: 2.2rem; border-bottom: 1px solid var(--faint); }}
h3 {{ margin: 1.8rem 0 .4rem; }}
math {{ font-family: {MATH_FONTS}; font-size: 1.08em; }}
mfrac {{ margin-inline: .12em; }}
h3 math {{ font-weight: normal; }}
.display {{ overflow-x: auto; overflow-y: hidden; padding: .5rem 0 .5rem 1.5rem; }}
.display mtd {{ padding-block: .25em; }}
{GRAPH_STYLE}"""


class Html(str):
    """A page that Jupyter shows in a frame of its own, so that its style stays there."""

    def _repr_html_(self) -> str:
        from html import escape

        return f'<iframe sandbox srcdoc="{escape(self)}" style="width:100%;height:40em;border:0"></iframe>'


def to_html(document: Document) -> str:
    drawings: dict[int, Drawing] = {}
    parts = [f"<h1>{text(document.title)}</h1>", *(_block(block, drawings) for block in document.blocks)]
    return Html(page(document.title, _STYLE, "\n".join(filter(None, parts)), document.lang))


def _words(words: Words) -> str:
    return "".join(mathml(part.tex) if isinstance(part, Math) else text(part) for part in words)


def _block(block: Block, drawings: dict[int, Drawing]) -> str:
    if isinstance(block, Heading):
        return f"<h{block.level + 1}>{_words(block.words)}</h{block.level + 1}>"
    if isinstance(block, Paragraph):
        return f"<p>{_words(block.words)}</p>"
    if isinstance(block, Items):
        return "<ul>" + "".join(f"<li>{_words(item)}</li>" for item in block.items) + "</ul>"
    if isinstance(block, Display):
        formula = aligned(block).replace("\n", " ")
        return f'<div class="display">{mathml(formula, large=True)}</div>'
    if id(block.network) not in drawings:
        drawings[id(block.network)] = Drawing(block.network)
    return f"<figure>{drawings[id(block.network)].svg(block.source, block.caption)}</figure>"
