"""What LaTeX commands, Unicode characters and linking words stand for."""

import re

from symbp.notes.syntax.tree import Font


def _spellings(table: dict[str, str]) -> dict[str, str]:
    return {spelling: name for name, spellings in table.items() for spelling in spellings.split()}


def _commands(names: str) -> frozenset[str]:
    return frozenset("\\" + name for name in names.split())


GREEK = _commands(
    "alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa varkappa lambda mu nu xi "
    "omicron pi varpi rho varrho sigma varsigma tau upsilon phi varphi chi psi omega Gamma Delta Theta "
    "Lambda Xi Pi Sigma Upsilon Phi Psi Omega ell infty hbar emptyset"
)
LETTERS = (
    {command: command[1:] for command in GREEK}
    | {"\\up" + command[1:]: command[1:] for command in GREEK}
    | {"\\var" + command[1:]: command[1:] for command in GREEK if command[1].isupper()}
    | _spellings({"Delta": r"\triangle \bigtriangleup \vartriangle", "i": r"\imath", "j": r"\jmath"})
    | _spellings({"top": r"\top \intercal", "dagger": r"\dagger \dag", "emptyset": r"\varnothing"})
)

# The keys are lower case, without hyphens or underscores.
FUNCTIONS = _spellings(
    {
        name: f"{name} {others}"
        for name, _, others in (
            entry.strip().partition(" ")
            for entry in """exp, log, ln, lg, tanh, sigmoid sigm expit logistic, softplus, relu, softmax,
            logsoftmax, logsumexp, max maximum, min minimum, abs, sign sgn, sin, cos, tan, sinh, cosh, sech,
            cot, sec, csc, arctan atan, arcsin, arccos, erf, trace tr, diag, det, sum, rowsum, colsum
            columnsum, rowmean, colmean, rowmax, mean avg, var, gelu, silu swish, elu, leakyrelu, step
            heaviside, vec, dot matmul, outer, sqrt, argmax, argmin""".replace("\n", " ").split(",")
        )
    }
)
# Unless a bracket follows, these are more likely the names of quantities.
NOUNS = frozenset(
    {"sum", "mean", "var", "step", "vec", "sign", "max", "min", "abs", "trace", "det", "diag", "sec", "cot"}
    | {"rowsum", "colsum", "rowmean", "colmean", "rowmax", "lg", "logsumexp", "dot", "outer"}
)

RELATIONS = _spellings(
    {
        "=": "=",
        ":=": r"\coloneqq \coloneq \triangleq \defeq \doteq \Coloneqq",
        "=:": r"\eqqcolon \eqcolon",
        "equiv": r"\equiv",
        "<-": r"\leftarrow \gets \longleftarrow \Leftarrow",
        "approx": r"\approx \simeq \cong \approxeq \thickapprox",
        "!=": r"\neq \ne",
        "<": r"< \lt",
        ">": r"> \gt",
        "<=": r"\le \leq \leqslant \leqq",
        ">=": r"\ge \geq \geqslant \geqq",
        "in": r"\in \isin",
        "notin": r"\notin",
        "to": r"\to \rightarrow \longrightarrow \mapsto \longmapsto",
        "other": r"\sim \propto \subset \subseteq \supset \supseteq \ll \gg \succ \succeq \prec \preceq \ni",
    }
)
OPERATORS = _spellings(
    {
        "cdot": r"\cdot \cdotp \bullet \centerdot \sdot",
        "times": r"\times",
        "*": r"* \ast \star \*",
        "@": "@",
        "odot": r"\odot \bigodot \circledcirc",
        "circ": r"\circ",
        "otimes": r"\otimes \bigotimes",
        "/": r"/ \div \slash",
        "oslash": r"\oslash",
    }
)
OPENERS = _spellings(
    {"(": r"( \lparen \lgroup", "[": r"[ \lbrack \llbracket", "{": r"\{ \lbrace", "<": r"\langle \lang"}
    | {"floor": r"\lfloor", "ceil": r"\lceil", "|": r"\lvert", "||": r"\lVert"}
)
CLOSERS = _spellings(
    {"(": r") \rparen \rgroup", "[": r"] \rbrack \rrbracket", "{": r"\} \rbrace", "<": r"\rangle \rang"}
    | {"floor": r"\rfloor", "ceil": r"\rceil", "|": r"\rvert", "||": r"\rVert"}
)
BARS = _spellings({"|": r"| \vert \mid", "||": r"\| \Vert \parallel"})
DELIMITERS = {
    "(": ("(", ")"),
    "[": ("[", "]"),
    "{": (r"\{", r"\}"),
    "<": (r"\langle ", r"\rangle "),
    "floor": (r"\lfloor ", r"\rfloor "),
    "ceil": (r"\lceil ", r"\rceil "),
    "|": ("|", "|"),
    "||": (r"\|", r"\|"),
    "": ("{", "}"),
}
LINKS = _spellings(
    {
        "implies": r"\Rightarrow \implies \Longrightarrow \therefore",
        "iff": r"\Leftrightarrow \iff \Longleftrightarrow \leftrightarrow",
        "because": r"\because",
        "for all": r"\forall",
        "and": r"\land \wedge \&",
        "or": r"\lor \vee",
    }
)
BIG_OPERATORS = _spellings({"sum": r"\sum", "prod": r"\prod", "lim": r"\lim", "int": r"\int"})
DOTS = _commands("dots ldots cdots vdots ddots dotsc dotsb dotsm dotso iddots")
FRACTIONS = _commands("frac dfrac tfrac cfrac nicefrac sfrac")

_FONTS: dict[Font, str] = {
    "bold": "mathbf boldsymbol bm pmb bold mathbfit symbf bf boldmath",
    "roman": "mathrm operatorname mathtt mathup rm tt",
    "italic": "mathit it",
    "script": "mathcal mathscr cal",
    "blackboard": "mathbb Bbb mathbbm mathds bb",
    "fraktur": "mathfrak frak",
    "sans": "mathsf sf",
}
FONTS: dict[str, Font] = {command: font for font, names in _FONTS.items() for command in _commands(names)}
FONT_SWITCHES = _commands("bf boldmath rm tt it cal sf")
TEXTS = _commands("text textrm textit textbf textsf texttt textnormal textup textsc mbox hbox emph")
ACCENTS = _spellings(
    {"hat": r"\hat \widehat", "bar": r"\bar \overline", "tilde": r"\tilde \widetilde", "dot": r"\dot"}
    | {"vec": r"\vec \overrightarrow", "ddot": r"\ddot", "check": r"\check", "breve": r"\breve"}
    | {"mathring": r"\mathring", "overleftarrow": r"\overleftarrow", "acute": r"\acute"}
)

THIN_SPACES = _commands(", : ; > ! space thinspace medspace thickspace enspace nobreakspace") | {"~", "\\ "}
WIDE_SPACES = _commands("quad qquad hfill")
SIZES = _commands("big Big bigg Bigg bigl Bigl biggl Biggl bigr Bigr biggr Biggr bigm Bigm middle")
# Commands that change only the look, by how many arguments go with them.
IGNORED = dict.fromkeys(
    _commands(
        "limits nolimits displaystyle textstyle scriptstyle scriptscriptstyle hline strut mathstrut relax "
        "tiny scriptsize footnotesize small normalsize large Large LARGE huge Huge allowbreak nobreak "
        "displaybreak qedhere qed square blacksquare checkmark protect boxed fbox ensuremath mathop mathbin "
        "mathrel mathord smash mathclap mathllap mathrlap lefteqn shoveleft shoveright displaylines eqalign "
        "cancel bcancel xcancel underline centering negthinspace xspace"
    ),
    0,
) | dict.fromkeys(
    _commands("label color textcolor colorbox vspace vphantom require cancelto cline class style cssId href"),
    1,
)

ROW_ENVIRONMENTS = frozenset(
    {"align", "aligned", "alignat", "alignedat", "flalign", "split", "gather", "gathered", "eqnarray"}
    | {"equation", "multline", "multlined", "displaymath", "math", "dmath", "IEEEeqnarray", "subarray"}
)
CASES = frozenset({"cases", "dcases", "rcases", "numcases"})
MATRICES = {"matrix": "", "array": "", "smallmatrix": "", "pmatrix": "(", "bmatrix": "[", "Bmatrix": "{"} | {
    "vmatrix": "|"
}

UNICODE = _spellings(
    {
        "-": "− – — ‐ ‑",
        "'": "’ ′ ‘ ´",
        ",": "、",
        "\\stop": "。",
        "/": "∕ ⁄",
        "*": "∗",
        "|": "∣",
        "\\|": "‖ ∥",
        "\\cdot": "· ⋅ • ∙ ・",
        "\\dots": "… ⋯ ⋮ ⋱",
        "\\sum": "∑",
        "\\prod": "∏",
        "\\Delta": "∆ △",
        "\\le": "≤ ⩽ ≦",
        "\\ge": "≥ ⩾ ≧",
        "\\coloneqq": "≔ ≜ ≝",
        "\\odot": "⊙ ⨀",
        "\\circ": "∘ ○ ◦",
        "\\Rightarrow": "⇒ ⟹",
        "\\mu": "µ",
    }
) | {
    pair[0]: "\\" + pair[1:]
    for pair in re.findall(
        r"\S+",
        """αalpha βbeta γgamma δdelta ϵepsilon εvarepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa λlambda
        μmu νnu ξxi οomicron πpi ρrho σsigma ςvarsigma τtau υupsilon ϕphi φvarphi χchi ψpsi ωomega ΓGamma
        ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi ΩOmega ℓell ∞infty ∂partial ∇nabla ×times ÷div ≠neq
        ≈approx ≡equiv ∈in ∉notin ←leftarrow →to ↦mapsto ⊗otimes ⊘oslash ⊤top √sqrt ∀forall ∴therefore
        ∵because ⇔iff ⟨langle ⟩rangle ∝propto ∼sim ±pm ∫int †dagger ⌊lfloor ⌋rfloor ⌈lceil ⌉rceil""",
    )
}
COMBINING = {"\u0302": "\\hat", "\u0304": "\\bar", "\u0305": "\\bar", "\u0303": "\\tilde"} | {
    "\u20d7": "\\vec",
    "\u0307": "\\dot",
}

# Words that are never meant as products of letters.
COMMON_WORDS = frozenset(
    re.findall(
        r"\w+",
        """net out output input target bias loss cost error err total old new prev next hidden grad logits
        logit score scores label pred true batch size weight weights mask mean var std sum norm rate lr data
        reg gate cell eps scale shift max min avg act layer delta alpha beta gamma theta sigma
        upstream local""",
    )
)

# Words inside formulas.
CONDITION_WORDS = re.compile(
    r"^\W*(?:\w+\W+){0,2}(?:if|when|whenever|for|provided|assuming|unless|case|at|otherwise|else)\b"
    r"|当|若|如果|对于|对所有|对任意",
    re.IGNORECASE,
)
OTHERWISE = re.compile(
    r"(?:if |for )?(?:otherwise|else|elsewhere|others?|o\.?/?w\.?)|其[他它余].{0,2}|否则", re.I
)
LINKING_WORDS = re.compile(
    r"(?:and|or|where|with|so|then|thus|hence|therefore|since|because|as|by|using|let|given|if|iff|when|for|"
    r"forall|otherwise|else|implies|i\.?e\.?|s\.?t\.?|such that|which|while|but|from)(?![a-z])"
    r"|其中|所以|因此|因为|由于|于是|并且|以及|或|且|和|即|则|故|令|当|若|如果|时|对|其[他它余]|否则",
    re.IGNORECASE,
)
# Words that carry on the mathematics, so that the side before them is not complete.
ARITHMETIC_WORDS = re.compile(
    r"(?:plus|minus|times|over|divided|multiplied|squared|transposed?|up to|mod|summed|averaged|evaluated"
    r"|of)\b"
    r"|[加减乘除]|的",
    re.IGNORECASE,
)
