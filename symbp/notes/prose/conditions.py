"""The conditions that sentences and headings put on formulas: "when $i \\neq j$", "当 $k=i$ 时"."""

import re
from dataclasses import dataclass, field

from symbp.notes.prose.wording import TERM, Term, Wording, wording
from symbp.notes.syntax import Document, Sentence, tree
from symbp.notes.syntax.conditions import is_index
from symbp.notes.syntax.tree import Node, RelationKind

Tests = tuple[Node, ...]

_CUE = re.compile(
    r"(?:\b(?:if|when|whenever|for|provided|unless|as long as|case)|当|若|如果|仅在) ?$"
    # The formula that spells out a condition in words: "if the guess is right, that is, ŷ = y".
    r"|(?:\b(?:if|when)\b|若(?!干)|如果)[^,;.则]{2,40}(?:, ?| ?\()(?:i\.e\.,?|that is,?|即|也就是) ?$"
)
_LOOSE_CUE = re.compile(
    r"(?:\b(?:if|when|whenever|for|case|cases|provided|assuming|suppose|at|unless|as long as)\b[^,;.]{0,30}"
    r"|\bcase \w+ ?[:.,(]|(?:当|若|如果|假如|对于?|情[况形].{0,3})[^,;.]{0,8})\(? ?$"
)
_REGARDLESS = re.compile(
    r"(?:\b(?:not (?:just|only)|whether|regardless|no matter)\b|不管|无论|不论|不仅)[^,;.]*$"
)
_CLOSES = re.compile(r" ?\)?(?:时|的情[况形]|的时候| case\b)")
# "With T = 1 this is ...", where "with n = 3 inputs" would give a value for good.
_SPECIAL_CASE = re.compile(
    r",? (?:(?:this|it|that) (?:is|becomes|reduces|simplifies|gives)|(?:we )?recovers?)\b|,?(?:即|就)?退化"
)
_JOINS = re.compile(r",? ?(?:and|or|but|且|并且|而|和|或者?|,)? ?(?:for |if |when )?")
_NEW_CLAUSE = re.compile(
    r"(?:\b(?:and|but|while|whereas|so|then)|;|当|若|如果"
    r"|,对于?)(?: (?:if|when|for|in the case)[^,;.]{0,20})? ?$"
)
_OTHERWISE = re.compile(r"\b(?:otherwise|else|if not)\b|否则|反之|其[他它余]情[况形]")
_OTHER_CASE = re.compile(r"(?:\b(?:and|but|while|whereas)|;) (?:for|if|when|at|in) |[,;]而?对")
_REFERS_BACK = re.compile(
    r"(?:this|that|these|the above)(?: [a-z]+){0,2} (?:holds?|valid|true|applies) |[上此该]式.*成立"
)
_UNSTATED = re.compile(
    rf"\b(?:if|when) (?:[a-z]+ ){{0,2}}{TERM} (?:is|are) |\b(?:if|when) the \w+ is (?:in)?active"
    rf"|\bfor (?:two )?(?:different|distinct) |当{TERM}[是为][^,;]{{1,12}}时"
    r"|\b(?:on|in|for|over) (?:the )?(?:positive|negative|left|right|(?:in)?active|linear|saturated) "
    r"(?:branch|half|region|part|regime|axis|inputs|values|arguments)|\bon the (?:positive|negative) side"
    rf"|\bfor (?:very )?(?:large|small) {TERM}|\bin the limit|\bat (?:the|an?) (?:optimum|minimum|stationary)"
    r"|[正负]半轴|[正负]区间|极[小大]?值点处|最优解处|对于?[正负](?:样本|例|类)"
    r"|(?:忽略|略去|省略|去掉).{0,4}(?:常数|系数)"
    r"|\bfor (?:an? |the )?(?:positive|negative|(?:in)?correct|true|other) (?:example|sample|class|label)"
    r"|\b(?:dropping|ignoring|omitting|absorbing|up to) (?:[a-z]+ ){0,2}(?:constant|factor)"
)
_DERIVES = re.compile(
    r"\b(?:expand|simplif|substitut|rearrang|rewrit|plugg?|multiplying out|factoring|recall|remember)"
    r"|回顾|回忆|展开|化简|[代带]入|整理[得后]|改写"
)
_GENERAL = re.compile(
    rf"for (?:all|any|every) {TERM}(?: and |, ?){TERM}|"
    r"combin|together|both cases|in general|in summary|summar|overall|综上|合起来|合并|总之|统一|一般地"
)
_IN_WORDS = re.compile(r"off-diagonal|diagonal (?:entr|element|term|case)|对角线?上?的?元素|非对角")
_OPPOSITES: dict[RelationKind, RelationKind] = {
    "=": "!=",
    "!=": "=",
    "<": ">=",
    ">=": "<",
    ">": "<=",
    "<=": ">",
}
_INDEX_LETTERS = frozenset("ijklmnt")


@dataclass(frozen=True)
class Conditions:
    """What the prose puts on formulas. Keys and members are positions in `Document.formulas`."""

    on: dict[int, Tests]  # `Relation`s, `Range`s and `Unread`s from its sentence, lead-in or heading
    sources: frozenset[int]  # the formulas that are such conditions, and so are no steps
    # Conditions from earlier in the section that may or may not still hold. They prove nothing, but a step
    # that is true under them must not be refuted.
    nearby: dict[int, Tests] = field(default_factory=dict)
    # The equations that are announced as results ("Expanding the square, ..."), and so define nothing anew.
    derived: frozenset[int] = frozenset()


@dataclass
class _Group:
    """Conditions that stand together in a sentence."""

    tests: list[Node]
    start: int
    end: int


def read_conditions(document: Document) -> Conditions:
    reader = _Reader(document)
    for sentence in document.sentences:
        reader.read(sentence)
    return Conditions(reader.on, frozenset(reader.sources), reader.nearby, frozenset(reader.derived))


class _Reader:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.on: dict[int, Tests] = {}
        self.nearby: dict[int, Tests] = {}
        self.sources: set[int] = set()
        self.derived: set[int] = set()
        self.announced = False  # by a sentence or heading with no equation of its own
        self.headings: list[tuple[int, Tests]] = []  # the open headings, by level
        self.lead_in: Tests = ()  # from a sentence that has no equation of its own
        self.lead_in_paragraph = 0
        self.last: Tests = ()
        self.latest: list[int] = []  # the equations of the sentence before

    def read(self, sentence: Sentence) -> None:
        words = wording(sentence, self.document)
        groups = self._groups(words, sentence)
        if sentence.level:
            stated = tuple(test for group in groups for test in group.tests)
            self.headings = [entry for entry in self.headings if entry[0] < sentence.level]
            self.headings.append((sentence.level, stated))
            self.lead_in = self.last = ()
        if _GENERAL.search(words.text) or sentence.paragraph > self.lead_in_paragraph + 3:
            self.lead_in, self.last = (), () if _GENERAL.search(words.text) else self.last
        if (vague := _IN_WORDS.search(words.text)) and not groups:
            self.last = _in_words(vague.group(), sentence)
        equations = [
            (match.start(), term.formula)
            for match in re.finditer(TERM, words.text)
            for term in words.terms_in(match.group())
            if term.formula is not None and term.formula not in self.sources and _is_equation(term)
        ]
        self._assign(words.text, groups, equations)
        self._note_results(words.text, equations)
        unstated = _UNSTATED.search(words.text)
        vague_tests = _in_words(unstated.group(), sentence) if unstated else ()
        self.nearby |= {formula: vague_tests for _, formula in equations if vague_tests}
        if groups and not equations and _REFERS_BACK.match(words.text):
            self.on |= {formula: (*self.on.get(formula, ()), *groups[0].tests) for formula in self.latest}
            return
        self.latest = [formula for _, formula in equations]
        if equations:
            self.lead_in = ()
        elif groups and not sentence.level and _introduces(words.text, groups[-1]):
            self.lead_in, self.lead_in_paragraph = tuple(groups[-1].tests), sentence.paragraph
            self.last = self.lead_in

    def _note_results(self, text: str, equations: list[tuple[int, int]]) -> None:
        cue = _DERIVES.search(text)
        start = cue.start() if cue else 0 if self.announced else len(text)
        # In "substituting $z = wx$ gives $a = ...$" only the last equation is the result.
        self.derived.update(formula for at, formula in equations[-1:] if at >= start)
        self.announced = bool(cue) and not equations

    def _assign(self, text: str, groups: list[_Group], equations: list[tuple[int, int]]) -> None:
        found: dict[int, Tests] = {}
        for n, group in enumerate(groups):
            start = groups[n - 1].end if n else 0
            end = groups[n + 1].start if n + 1 < len(groups) else len(text)
            before = [
                formula for at, formula in equations if start <= at < group.start and formula not in found
            ]
            # "for l < L, ..., and for the last layer, ..." names another case in words.
            first = min((at for at, _ in equations if at >= group.end), default=end)
            end = other.start() if (other := _OTHER_CASE.search(text, first, end)) else end
            after = [formula for at, formula in equations if group.end <= at < end]
            leads = not before or (bool(after) and bool(_NEW_CLAUSE.search(text[: group.start])))
            for formula in after if leads else before:
                found[formula] = tuple(group.tests)
        for at, formula in equations:
            earlier = [group for group in groups if group.end <= at]
            since = earlier[-1].end if earlier else 0
            following = re.match(r",? ?(?:otherwise|else)\b", text[at + 1 :])
            if following or _OTHERWISE.search(text, since, at):
                found[formula] = _opposite(tuple(earlier[-1].tests) if earlier else self.last)
            self._put(formula, found.get(formula))

    def _put(self, formula: int, own: Tests | None) -> None:
        statements = self.document.formulas[formula].statements
        tests = own or self.lead_in
        if own is None and statements[0].continues and formula - 1 in self.on:
            self.on[formula] = self.on[formula - 1]
            return
        standing = tuple(test for _, stated in self.headings for test in stated)
        # A sentence about i = j overrules a heading about i ≠ j.
        standing = tuple(test for test in standing if not any(_same_sides(test, other) for other in tests))
        if standing or tests:
            self.on[formula] = tuple(dict.fromkeys((*standing, *tests)))
        if limiting := tuple(test for test in tests if not isinstance(test, tree.Range)):
            self.last = limiting
        elif self.last:
            self.nearby[formula] = self.last

    def _groups(self, words: Wording, sentence: Sentence) -> list[_Group]:
        groups: list[_Group] = []
        text = words.text
        for match in re.finditer(TERM, text):
            term, (start, end) = words.terms_in(match.group())[0], match.span()
            tests = _tests(term)
            if not tests:
                continue
            if upto := re.match(r" (?:up )?to |到|至", text[end:]):
                tests = _ranged(tests, words.terms_in(text[end + upto.end() :][:1]))
            between = text[groups[-1].end : start] if groups else None
            joined = between is not None and bool(_JOINS.fullmatch(between))
            # An equation that is not about indices may be a definition, unless a cue stands beside it.
            cue = _LOOSE_CUE if all(map(_is_about_indices, tests)) else _CUE
            cued = bool(cue.search(text[max(start - 50, 0) : start]) or _CLOSES.match(text, end))
            cued |= bool(_SPECIAL_CASE.match(text, end))
            cued |= joined and between is not None and "," not in between and bool(between.strip())
            if not (cued or _is_evident(tests, text, start, sentence)):
                continue
            if term.formula is not None:
                self.sources.add(term.formula)
            if _REGARDLESS.search(text[max(start - 30, 0) : start]):
                continue
            if text[:start].rstrip().endswith("unless"):
                tests = list(_opposite(tuple(tests)))
            if not joined:
                groups.append(_Group(tests, start, end))
            elif re.search("or |或", f" {between} ".replace("for", "")) or _same_sides(
                tests[0], groups[-1].tests[-1]
            ):
                reason, advice = "this sentence names several cases at once", "state each case on its own"
                groups[-1] = _Group([tree.Unread(reason, advice, sentence.span)], groups[-1].start, end)
            else:
                groups[-1] = _Group(groups[-1].tests + tests, groups[-1].start, end)
        return groups


def _tests(term: Term) -> list[Node]:
    """The term as conditions, if all of it could be: ranges, and comparisons of names and numbers."""
    tests: list[Node] = []
    for statement in term.statements:
        kinds = tuple(sign.kind for sign in statement.signs)
        if isinstance(statement.sides[0], tree.Range):
            tests.append(statement.sides[0])
            continue
        compares = bool(kinds) and all(kind in _OPPOSITES for kind in kinds)
        names = all(is_index(side) or isinstance(side, tree.Symbol) for side in statement.sides)
        valued = all(_is_value(side) for side in statement.sides[1:]) and _is_name(statement.sides[0])
        if not compares or statement.continues or not (names or valued or "=" not in kinds):
            return []
        tests += [tree.Relation(statement.sides, kinds, span=statement.span), *statement.signs[0].conditions]
    return tests


def _ranged(tests: list[Node], last: list[Term]) -> list[Node]:
    """`i = 1` as the start of "$i = 1$ to $n$"."""
    end = last[0].statements[0].sides[0] if last and last[0].statements else None
    return [
        tree.Range(test.sides[0], test.sides[1], end, span=test.span)
        if isinstance(test, tree.Relation) and test.kinds == ("=",)
        else test
        for test in tests
    ]


def _is_name(node: Node) -> bool:
    return isinstance(node.base if isinstance(node, tree.Scripted) else node, tree.Symbol)


def _is_value(node: Node) -> bool:
    if isinstance(node, tree.Add) and len(node.terms) == 1:
        return _is_value(node.terms[0])
    return isinstance(node, tree.Number) or (
        isinstance(node, tree.Scripted) and _is_name(node) and not node.sup
    )


def _is_evident(tests: list[Node], text: str, start: int, sentence: Sentence) -> bool:
    """Whether the tests are conditions even with no "if": they are about indices, and no definitions."""
    set_apart = bool(sentence.level) or not text[:start].strip("(0123456789). ") or text[start - 1] == "("
    # "with $n = 3$" gives a size, and "so $h = c$" may be a step.
    equalities = [_letters(test) for test in tests if "=" in getattr(test, "kinds", ())]
    compared = all(len(letters) > 1 and set(letters) <= _INDEX_LETTERS for letters in equalities)
    lettered = all(set(letters) <= _INDEX_LETTERS | set("LTN") for letters in equalities)
    return all(map(_is_about_indices, tests)) and (compared or (set_apart and lettered))


def _letters(test: Node) -> list[str]:
    return [part.name for part in tree.walk(test) if isinstance(part, tree.Symbol)]


def _is_about_indices(test: Node) -> bool:
    if not isinstance(test, tree.Relation):
        return True
    return all(map(is_index, test.sides)) and bool(_INDEX_LETTERS & set(_letters(test)))


def _introduces(text: str, group: _Group) -> bool:
    """Whether a sentence with no equation sets up the next one, as "Case 1: $i = j$." does."""
    rest = text[group.end :].strip(" .,:;)")
    if not all(
        _is_name(side) or is_index(side) for test in group.tests for side in getattr(test, "sides", ())
    ):
        return False
    return text.rstrip().endswith((":", ",")) or len(rest) < 12 or bool(re.match(r"case|first|now|情", text))


def _in_words(words: str, sentence: Sentence) -> Tests:
    reason = f"the condition `{re.sub(TERM, '...', words).strip()}` is in words"
    return (
        tree.Unread(reason, "state it as a formula, such as i \\neq j", sentence.span, span=sentence.span),
    )


def _is_equation(term: Term) -> bool:
    return any(sign.kind in ("=", ":=", "equiv", "=:") for part in term.statements for sign in part.signs)


def _opposite(tests: Tests) -> Tests:
    if len(tests) == 1 and isinstance(test := tests[0], tree.Relation) and len(test.kinds) == 1:
        return (tree.Relation(test.sides, (_OPPOSITES.get(test.kinds[0], "other"),), span=test.span),)
    reason = "it is not clear which case `otherwise` leaves"
    return tuple(tree.Unread(reason, "state the condition as a formula", test.span) for test in tests[:1])


def _same_sides(first: Node, second: Node) -> bool:
    if not (isinstance(first, tree.Relation) and isinstance(second, tree.Relation)):
        return False
    return set(first.sides) == set(second.sides)
