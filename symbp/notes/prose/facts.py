"""What sentences say that symbols are, and which conventions they announce."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from symbp.notes.prose import phrases
from symbp.notes.prose.phrases import NEGATION, SUPPOSITION
from symbp.notes.prose.phrases import FactKind as FactKind
from symbp.notes.prose.wording import HAN, TERM, Term, Wording, named, wording
from symbp.notes.syntax import Document, Sentence, Span, tree
from symbp.notes.syntax.tree import Node
from symbp.notes.syntax.vocabulary import OPERATORS, UNICODE


@dataclass(frozen=True)
class Fact:
    """One thing that a sentence says. Subjects are the trees of what it names (`f`, `f(x)`, `y_i`, `h_0`)."""

    kind: FactKind
    value: str
    subjects: tuple[Node, ...]
    objects: tuple[Node, ...]
    span: Span  # of the sentence
    position: int  # how many formulas come before the sentence
    section: int
    negated: bool = False  # "A is not symmetric", "need not be one-hot"


_AND = r"(?:,? and |, ?|和|与|及|以及)"
_TERMS = re.compile(f"{TERM}(?:{_AND}{TERM}){{0,20}}")
_ADVERBS = (
    r"(?:(?:not|also|all|both|just|simply|still|always|now|here|again|each|then|itself|only|necessarily) )*"
)
_IS = re.compile(
    rf"(?: ?\([^()]{{0,30}}\))?(?: {_ADVERBS}(?:, which "
    rf"|which )?(?:(?:will|must|need|shall|should|may|can|to) {_ADVERBS})?"
    rf"(?:(?:is|are|be|being|stays?|remains?)(?:n't)? {_ADVERBS}"
    r"(?:(?:left|taken|assumed|chosen|treated|defined|held|kept|called|set|encoded|given)(?: as| to be"
    r"| to| by)? )?"
    rf"|(?:to )?(?:denotes?|represents?|means?|stands? for|refers? to|holds?) |as |for (?=the ))"
    r"|, (?:is|are) |,? which (?:is|are) |, (?=(?:the|an?) )| ?[:|] ?| [-–—] | ?\((?=the |an? )"
    r"|[就都均则也仍还并]?(?:分别|依次|可以|一律|统一)?(?:不是|不一定是|未必是|不必是|并非|是|为|表示|代表"
    r"|指的是|指|称为|叫做?|作为|取为?|采用|选用|使用|用|即)"
    r"|(?=对称|固定|不(?:一定)?对称|满足))"
)
_NAMES = re.compile(r"(?: (?:is|are|be|by|as)|[都均]?(?:是|为|记为|记作|记做|用|取|设为)|:) ?$")
_CLAUSE_END = re.compile(r"[,;:.()|!?]| (?:--+|[–—]) |—")
_COMPLEMENT = re.compile(
    r" (?:of(?! ones)|to|for|from|with|in|on|at|by|that|which|whose|we|used|added|applied|and|but|so|as"
    r"|between"
    r"|w\.r\.t|because"
    r"|since|where|when|if|here|throughout|everywhere|too)\b|且|并|而"
)
_PREPOSITION = re.compile(
    r"(?<!entry )(?<!entries )(?<!element )(?<!elements )(?<!component )(?<!components )(?<!think )"
    r"\b(?:of|to|in|on|at|by|from|over|between|w\.r\.t\.?|wrt|than|times|plus|minus) "
    r"(?:(?!and |where |that |but |so )[a-z-]+ ){0,2}$|(?:对|关于|第|对于)$"
)
_NOT_THE_INPUT = re.compile(
    r"neuron|unit|node|hidden|output|activation|next|gate|神经元|单元|[节结]点|隐|输出层|激活|门"
)
_RELATIVE = re.compile(r" (?:with respect to|w\.r\.t|wrt|in|for)\b|无关|而言|来说")
_FUNCTION_OF = re.compile(
    r"(?:(?!not )[a-z-]+,? ){0,5}?(?:function|functional|loss) "
    r"(?:(?:only )?of|(?:that|which) depends (?:only )?on|computed from) ([^;.:]{1,80})|"
    rf"([^,;.]{{0,30}}?{TERM})的[^,;.的]{{0,8}}的?函数(?!的|值)"
)
_DEPENDS = re.compile(
    r" (?:only )?depends? (?:on [^,;.]{1,40}? only (?:through|via)|only on"
    r"|on(?=[^,;.]{1,30}(?:only|alone))) ([^;.:]{1,80})"
    r"|(?:只|仅|完全)(?:取决于|依赖于?|通过|[与和跟])([^,;.]{1,30})"
)
_ENCODING = r"(one[ -]?hot|binary|独热)(?![a-z])"
_LABELS_ARE = re.compile(
    rf"(?:(?:labels|targets) are (?:all |always )?|标签[都均]?(?:是|为|采用|使用|用)){_ENCODING}"
    rf"|(?:use|using|with|assume) {_ENCODING}(?: encoded)? (?:labels|targets)"
)
_STEPPED = re.compile(r"[_^][{(\[]*[tTlL]")
_BEEN = (
    r" (?:is|are|be|has|have|was|were) (?:[a-z]+ ){0,3}|的?(?:是|为|已经?|都|均|做[过了]|经过|被|一个){0,4}"
)
_OF_OUTPUTS = "outputs"
_USES = (
    r"(?:uses?|using|used|with|appl(?:y|ies)|have|has|take|choose) (?:the "
    r"|an? )?{0}(?: function)? (?:as (?:the|its|an?|our) )?"
    r"(?:{1}|units?|neurons?)|{1}(?: [a-z]+){{0,4}}? (?:is|are|be) (?:the |an? |all |both )?{0}|{1}: ?{0}"
    r"|(?:layers?|units?|neurons?) (?:all |both )?(?:uses?|appl(?:y|ies)|are) (?:the |an? )?{0}"
    r"|{1}[都均也]?(?:是|为|取|用|采用|使用|选用|选择|:){0}"
    r"|(?:用|取|以|选择){0}(?:函数)?(?:作为|为|做)?{1}|[层元][都均](?:使用|采用|用){0}"
)


def read_facts(document: Document) -> tuple[Fact, ...]:
    """The facts that the sentences of `document` state, in order."""
    facts: list[Fact] = []
    topic: list[Node] = []
    for sentence in document.sentences:
        if not sentence.text.endswith(("?", "？")) and len(sentence.text) < 2000:
            reader = _Reader(sentence, wording(sentence, document), topic)
            facts += dict.fromkeys(reader.facts())
            topic = reader.topic()
    # Notes that use several activations do not say which one an unnamed function is.
    unnamed = [fact for fact in facts if fact.kind == "function" and not fact.subjects]
    if len({fact.value for fact in unnamed if not fact.negated}) > 1:
        facts = [fact for fact in facts if fact.subjects or fact.kind != "function"]
    return tuple(filter(None, (_resolved(fact, facts) for fact in facts)))


def _resolved(fact: Fact, facts: list[Fact]) -> Fact | None:
    """The fact with "the labels", "the data" or "the outputs" as the symbols that have that role."""
    if not (fact.value == _OF_OUTPUTS or (fact.kind == "property" and not fact.subjects)):
        return fact
    role = "output" if fact.kind == "depends" else "input" if fact.value == "restricted" else "label"
    said = [other for other in facts if (other.kind, other.value, other.negated) == ("role", role, False)]
    nodes = tuple(dict.fromkeys(node for other in said for node in other.subjects))
    if not nodes:
        return fact if role == "input" else None
    return replace(fact, value="", objects=nodes) if role == "output" else replace(fact, subjects=nodes)


class _Reader:
    def __init__(self, sentence: Sentence, words: Wording, topic: list[Node]) -> None:
        self.sentence, self.words, self.text, self.earlier_topic = sentence, words, words.text, topic

    def topic(self) -> list[Node]:
        """What a following "it" stands for: the one symbol of a sentence that starts with it."""
        match = re.match(rf"(?:[a-z]+ ){{0,3}}({TERM})", self.text)
        return self._named(match.group(1)) if match and len(self.words.terms) == 1 else []

    def facts(self) -> Iterator[Fact]:
        if self.earlier_topic and (pronoun := re.match(r"it (?:is|stays) |它是", self.text)):
            yield from self._described([self.earlier_topic], self.text[pronoun.end() :], "", 0)
        for match in _TERMS.finditer(self.text):
            yield from self._around(match)
        yield from self._conventions()
        yield from self._constraints()

    def _fact(
        self, kind: FactKind, value: str, subjects: list[Node], negated: bool, objects: tuple[Node, ...] = ()
    ) -> Fact:
        sentence = self.sentence
        return Fact(
            kind, value, tuple(subjects), objects, sentence.span, sentence.position, sentence.section, negated
        )

    def _named(self, text: str) -> list[Node]:
        return [node for term in self.words.terms_in(text) for node in named(term)]

    def _clause(self, end: int) -> str:
        """The words of the clause that lead up to `end`."""
        return re.split(r"[,;:]|\bbut\b|但", self.text[max(end - 120, 0) : end])[-1]

    def _around(self, match: re.Match[str]) -> Iterator[Fact]:
        """What is said of one list of terms, after it and before it."""
        terms, after = match.group(), self.text[match.end() :]
        clause = self._clause(match.start())
        # "x is the input, w the weights" leaves its second verb out.
        listed = bool(re.search(r"\b(?:is|are|denotes?|be) .*(?:,|and) $", self.text[: match.start()][-150:]))
        listed = listed or clause.split()[-1:] == ["with"]  # as does "with σ the sigmoid"
        verb = _IS.match(after) or (re.match(" (?=the |an? |their |its )", after) if listed else None)
        own, rest = terms, terms
        # In "with input x, and y is the label" the list is really two clauses.
        clause = "" if re.fullmatch(r" ?(?:(?:and|where|that|here|let|so|while) ?)*|其中", clause) else clause
        parts = re.split(r", and |, ?(?=.$)" if clause else r", and (?=.$)", terms)
        singular = verb is not None and re.match(r" (?:is|denotes|represents)\b", verb.group())
        if verb and len(terms) > 1 and (singular or (len(parts) > 1 and ", and " not in terms and clause)):
            own, rest = terms[-1], terms[:-1]
        elif verb and len(parts) > 1 and clause:
            own, rest = parts[-1], "".join(parts[:-1])
        yield from self._preceded(self._named(rest), clause, match.start(), after)
        if own == terms and _PREPOSITION.search(clause):
            return
        groups = [[node] for node in self._named(own)]
        if aside := re.match(r" ?\(" + _ENCODING, after):
            yield from self._classified(self._named(own), aside[1], "", False, match.end())
        stated = any(
            part.signs and part.signs[0].kind == "="
            for term in self.words.terms_in(own)
            for part in term.statements
        )
        if groups and verb and not (stated and "to " in verb.group()):
            yield from self._described(groups, after[verb.end() :], verb.group(), match.end())
        if (
            groups
            and (depends := _DEPENDS.match(after))
            and "only" in depends.group() + "only" * bool(depends[2])
        ):
            # "only through o_T" is about one step of many, and leaves the other steps free.
            through = self.words.terms_in(depends[1] or depends[2])
            if not (
                re.search("through|via|通过", depends.group())
                and any(_STEPPED.search(t.text) for t in through)
            ):
                yield from self._depends(self._named(own), depends[1] or depends[2])
        if (
            groups
            and clause.endswith("some loss ")
            and (plain := re.match(r" depends on ([^;.:]{1,80})", after))
        ):
            yield from self._depends(self._named(own), plain[1])
        if groups and re.match(
            r" (?:sums?|adds?(?: up)?) to (?:1|one)\b|(?:的各?分量)?(?:之和|的和)[为是等于]+1", after
        ):
            yield self._fact("property", "distribution", self._named(own), False)

    def _preceded(self, subjects: list[Node], clause: str, at: int, after: str) -> Iterator[Fact]:
        """ "the learning rate η", "the weights are U and V", "学习率记作 η"."""
        if not subjects or re.match(r"[- ]?(?:th|dim)|个|维|层|条", after):
            return
        lead = self.text[max(at - 60, 0) : at].rstrip(" (")
        lead = lead.removesuffix(",") if after.startswith(", is") else lead
        if chosen := re.search(r"\b(?:use|take|choose|pick) ((?:[a-z-]+ ){1,4})(?:for|as)$", lead):
            yield from self._classified(subjects, chosen[1].strip(), "", bool(NEGATION.search(clause)), at)
        verb = _NAMES.search(lead)
        phrase = _CLAUSE_END.split(lead[: verb.start()] if verb else lead)[-1].strip()
        phrase = re.sub(r" (?:is |are )?(?:denoted|written|given|called)$", "", phrase)
        # A noun before a colon names what follows only if it is a label of its own.
        if verb and ":" in verb.group() and len(lead.split()) + len(re.findall(HAN, lead)) / 2 > 3:
            return
        if verb and re.search(r"\b(?:of|to|for|in|on|at)\b|的(?:导数|梯度)", phrase.rpartition(" and ")[2]):
            return
        words = re.split(
            rf"{TERM}|\b(?:the|an?|and|with|of|to|is|are|for|its|our|each)\b|[和与及的]", phrase
        )[-1]
        if re.search(f"{HAN}$", words):
            words = words[-10:]
        if _NOT_THE_INPUT.search(phrase[-16:]) and re.search("输入.{0,2}$", words):
            return
        if re.search(r"(?:softmax|layer|unit|gate|neuron|its)(?:'s)? input$", phrase):
            return
        negated = bool(NEGATION.search(words))
        yield from self._classified(subjects, " ".join(words.split()[-4:]), "", negated, at)

    def _described(self, groups: list[list[Node]], text: str, verb: str, at: int) -> Iterator[Fact]:
        """ "f is the sigmoid", "w and b are the weight and the bias"."""
        subjects = [node for group in groups for node in group]
        negated = bool(NEGATION.search(verb) or phrases.DENIAL.search(self._clause(at)))
        if re.match(rf"(?:1|one) (?:if|when) {TERM},? and (?:0|zero) (?:otherwise|else)", text):
            yield from self._kronecker(subjects, self.words.terms_in(text)[0])
        if aside := re.match(r"[a-z ]{1,30}(?:, | ?\()" + _ENCODING, text):
            yield from self._classified(subjects, aside[1], "", negated, at)
        function = _FUNCTION_OF.match(text)
        if function and not negated and re.search(TERM, objects := function[1] or function[2]):
            yield from self._depends(subjects, objects)
            return
        if function and not negated and re.match(r"(?:all )?(?:the|its) (?:\w+ )?outputs?\b", objects):
            yield self._fact("depends", _OF_OUTPUTS, subjects, False)
        text = re.sub(r"(?<=smooth),|(?<=small),|(?<=fixed),|(?<=arbitrary),", "", text)
        text = re.sub(r" ?\([^()]{1,30}\)(?= ?(?:function|函数))", "", text)
        clause = re.split(r"[;:.(|)]", text)[0]
        parts = re.split(_AND, re.sub(r",? respectively.*", "", clause))
        if re.search("respectively|分别|依次", verb + clause):
            parts = parts[: len(groups)]
        if (
            len(groups) > 1
            and len(parts) == len(groups)
            and not re.search(rf"{TERM}| (?:is|are) |是", "".join(parts[1:]))
        ):
            for group, part in zip(groups, parts, strict=True):
                yield from self._phrase(group, part, negated, at)
        elif not re.search("respectively|分别|依次", verb + clause):
            yield from self._phrase(subjects, _CLAUSE_END.split(text)[0], negated, at)

    def _phrase(self, subjects: list[Node], phrase: str, negated: bool, at: int) -> Iterator[Fact]:
        cut = _COMPLEMENT.search(phrase)
        head, complement = (phrase[: cut.start()], phrase[cut.start() :]) if cut else (phrase, "")
        head = re.sub(rf"(?: ?{TERM})+$|(?<=对称)的$", "", head.strip())
        if re.search(r" or (?!1|one)|或(?!者?1)|/(?!1|sigmoid)", head) or re.match(
            " and (?:tanh|relu|sigmoid)", complement
        ):
            return
        if re.search("输入(?:值|向量)?$", head) and _NOT_THE_INPUT.search(head):
            return
        yield from self._classified(subjects, head, complement, negated or bool(NEGATION.search(head)), at)
        if more := re.match(r" and (?=[a-z -]+$)(?!.*\b(?:is|are|the|we)\b)|且", complement):
            yield from self._classified(subjects, complement[more.end() :], "", negated, at)

    def _classified(
        self, subjects: list[Node], head: str, complement: str, negated: bool, at: int
    ) -> Iterator[Fact]:
        if not head:
            return
        supposed = bool(SUPPOSITION.search(self._clause(at) + self.text[at : at + 12] + " " + head))
        kinds: set[str] = set()
        for phrase in phrases.DESCRIPTIONS:
            if not phrase.pattern.search(head) or _is_qualified(phrase, complement):
                continue
            if phrase.kind == "statistic" and phrases.DISTRIBUTION.search(self.text):
                continue
            settles = phrase.kind in ("function", "property", "special") and phrase.value not in (
                "activation",
                "any",
            )
            if (supposed and settles) or (phrase.kind == "function" and "function" in kinds):
                continue
            kinds.add(phrase.kind)
            yield self._fact(phrase.kind, phrase.value, subjects, negated)

    def _kronecker(self, subjects: list[Node], test: Term) -> Iterator[Fact]:
        """ "δ_ij is 1 if i = j and 0 otherwise"."""
        for subject in subjects:
            sub = subject.sub if isinstance(subject, tree.Scripted) else None
            for statement in test.statements if sub else ():
                equal = [sign.kind for sign in statement.signs] == ["="]
                if equal and sub and set(tree.children(sub)) == set(statement.sides):
                    yield self._fact("special", "kronecker", [subject], False)

    def _depends(self, subjects: list[Node], text: str) -> Iterator[Fact]:
        # The objects end where the next clause starts.
        match = re.match(
            rf"[^,]*?{TERM}(?:{_AND}(?:the [a-z]* ?|of )?{TERM}(?! (?:is|are|be|denotes)\b|是|为))*", text
        )
        objects = tuple(self._named(match.group())) if match else ()
        if objects:
            yield self._fact("depends", "", subjects, False, objects)

    def _conventions(self) -> Iterator[Fact]:
        for phrase in phrases.CONVENTIONS:
            if match := phrase.pattern.search(self.text):
                clause = self._clause(match.start())
                negated = bool(NEGATION.search(clause + match.group()))
                if not negated if phrase.kind == "descent" else not SUPPOSITION.search(clause):
                    yield self._fact(phrase.kind, phrase.value, [], negated)
        for value, words in (
            phrases.ACTIVATIONS.items() if re.search("sigm|logis|tanh|relu|softp|型|双曲", self.text) else ()
        ):
            match = re.search(_USES.format(f"(?:{words})", phrases.ACTIVATION_NOUN), self.text)
            if match and value != "softmax" and not re.match(r"\w* ?(?:or|或|/)", self.text[match.end() :]):
                clause = self._clause(match.start()) + match.group()
                if not SUPPOSITION.search(clause):
                    yield self._fact("function", value, [], bool(NEGATION.search(clause)))
        if match := _LABELS_ARE.search(self.text):
            negated = bool(NEGATION.search(self._clause(match.start())))
            yield from self._classified([], match[1] or match[2], "", negated, match.start())
        yield from self._notation()

    def _constraints(self) -> Iterator[Fact]:
        """What symbp cannot use in a proof, but must not ignore in a refutation."""
        if phrases.DEPARTURE.search(self.text):
            yield self._fact("departure", "", [], False)
        if self.sentence.level and phrases.RETURN.search(self.text):
            yield self._fact("departure", "back", [], False)
        fixed = phrases.FIXED_INPUT.search(self.text)
        match = phrases.DUMMY.search(self.text) or (fixed if fixed and self._unit() else None)
        if match and not phrases.CONTRAST.search(self.text):
            yield self._fact("dummy", self._unit(), [], bool(NEGATION.search(self._clause(match.start()))))
        for match in phrases.MIXES.finditer(self.text):
            if subjects := self._named(match[1]):
                yield self._fact("function", "mixing", subjects, False)
        for match in phrases.DETACHED.finditer(self.text):
            if subjects := self._named(match.group()):
                yield self._fact("detached", "", subjects, bool(NEGATION.search(self._clause(match.start()))))
        for match in phrases.CONSTRAINT.finditer(self.text):
            before, after = self._clause(match.start()), self.text[match.end() :]
            predicate = re.search(
                rf"(?:({_TERMS.pattern})|data|inputs|features|数据|输入|特征)(?:{_BEEN})$", before
            )
            attribute = re.match(rf"(?: [a-z]+)? ({_TERMS.pattern})", after)
            # "the normalised values" names a layer's result, and restricts nothing.
            found = predicate or (attribute if not re.match("norm|cent|stand", match.group()) else None)
            subjects = self._named(found[1] or "") if found else []
            if found and (subjects or not found[1]) and not NEGATION.search(before):
                yield self._fact("property", "restricted", subjects, False)

    def _unit(self) -> str:
        """The 1 or -1 that the sentence fixes an input at, if it names just one of them."""
        found = set()
        for match in phrases.UNIT.finditer(self.text):
            text = match[2] or self.words.terms_in(match[1])[0].text
            found.add(re.sub(r"[+ ]|\.0$", "", text.replace("−", "-")))
        return min(units) if len(units := found & {"1", "-1"}) == 1 else ""

    def _notation(self) -> Iterator[Fact]:
        """What an operator or a leading d is said to mean."""
        terms = self.words.terms
        if match := phrases.ELEMENTWISE.search(self.text):
            marks = [term.text.strip() for term in terms] + re.findall("[⊙∘⊗]", self.text)
            operators = [OPERATORS[name] for mark in marks if (name := UNICODE.get(mark, mark)) in OPERATORS]
            nearest = operators[-1:] if len(operators) == 1 or "respectively" in self.text else []
            for operator in nearest if not NEGATION.search(self._clause(match.start())) else ():
                yield self._fact("operator", operator, [], False)
        if not phrases.GRADIENT.search(self.text) and not re.search("denote|short|write|表示|记", self.text):
            return
        sides = [statement.sides[0] for term in terms for statement in term.statements if not statement.signs]
        letter = any(isinstance(side, tree.Symbol) and side.name == "d" for side in sides)
        prefixed = any(
            isinstance(side, tree.Product) and getattr(side.factors[0], "name", "") == "d" for side in sides
        )
        derivative = phrases.GRADIENT.search(self.text) or any(
            isinstance(side, tree.Derivative) for side in sides
        )
        defines = re.search(r"denote|short|stands? for|writ|means?|mark|表示|记|代表|简写", self.text)
        if derivative and ((letter and phrases.PREFIX.search(self.text)) or (prefixed and defines)):
            yield self._fact("gradient-prefix", "", [], bool(NEGATION.search(self.text)))


def _is_qualified(phrase: phrases.Phrase, complement: str) -> bool:
    """Whether what follows the noun takes the fact away: "the sigmoid of z", "the input of unit j"."""
    if phrase.kind == "function":
        return bool(re.match(rf" (?:of|applied to)(?: [a-z]+){{0,3}} ?{TERM}| of the ", complement))
    if phrase.value == "input":
        return bool(re.match(" (?:of|to|for|at|in) ", complement) and _NOT_THE_INPUT.search(complement))
    return phrase.value == "constant" and bool(_RELATIVE.match(complement))
