"""The words for what a symbol can be, and for the conventions that notes follow."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from symbp.notes.prose.wording import TERM

FactKind = Literal[
    "function",  # a name in FUNCTIONS, "any", "mixing" or "activation"; with no subject, the activation
    "depends",  # the subjects are some function of the objects, and of nothing else
    "statistic",  # the subjects are computed from other values, as a mean or a normaliser is
    "role",  # input, label, parameter, weight, bias, constant, rate, loss, output, hidden, size, upstream
    # "restricted" is any property that symbp cannot use, such as orthogonal or centred.
    "property",  # one-hot, binary, signs (±1), distribution, symmetric, positive, or a shape
    "detached",  # the subjects are treated as constants, though they may have definitions
    "logarithm",  # "2" or "10", the base of \log
    "gradient-accent",  # "bar": that accent marks the gradient of the loss
    "special",  # kronecker, identity, ones, indicator
    "operator",  # "odot", "circ", "*", "otimes", "cdot" or "times" is said to be the elementwise product
    "layout",  # numerator, denominator
    "vectors",  # column, row
    "softmax",  # row, column
    "descent",  # training is by gradient descent
    "summation",  # repeated indices are summed
    "gradient-prefix",  # a leading d marks the gradient of the loss
    "differentials",  # a leading d or δ may mark a differential; or "only" that
    "departure",  # the notes say in words that they change the network, or go "back" to an earlier one
    "dummy",  # the bias is taken in among the weights; "1" or "-1", if its input is given that value
    "sign",  # "step": sgn may be the step function with the values 0 and 1, as it is in Zhou's book
    "superscript",  # sample, layer, time
    "origin",  # "0" or "1", where indices start
]


@dataclass(frozen=True)
class Phrase:
    """Words that state a fact. English ones match whole words only."""

    kind: FactKind
    value: str
    words: str
    head: bool = False  # only as the last noun of a phrase: "input" says nothing in "the input layer"

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(f"(?<![a-z])(?:{self.words})(?![a-z])" + (_AFTER_HEAD if self.head else ""))


# Nouns that may follow the head without changing it: "the weight matrix", "输入向量".
_AFTER_HEAD = (
    r"(?: ?(?:vectors?|matri(?:x|ces)|tensors?|terms?|values?|data|features?|examples?|samples?|signals?"
    r"|functions?|activations?|non-?linearity|units?|map|sequence|parameters?|symbol|[行列]?向量|矩阵|张量"
    r"|项|值|数据|特征|样本"
    r"|信号|激活|激励|函数|参数|符号|序列|超参数))*$"
)

ACTIVATIONS = {
    "sigmoid": r"(?<!hard[ -])(?<!log-)(?<!bipolar )(?<!双极)(?:logistic(?:[ /-]sigmoid)?|sigmoids?|s型"
    r"|s形|对数几率|对率|逻辑斯[蒂谛特])",
    "tanh": r"(?<!hard[ -])(?:tanh|hyperbolic tangent|双曲正切)",
    "relu": r"(?<!leaky[ -])(?<!parametric )(?:relu|rectified linear|rectifier|线性整流|修正线性单元)",
    "softplus": "softplus",
    "softmax": r"(?<!log[ -])softmax",
    "step": r"(?:unit |heaviside )?step(?= function)|heaviside|阶跃",
    "identity": "identity(?= function| map| activation)|恒等",
    "gelu": "gelu",
    "silu": "silu|swish",
    "leakyrelu": r"leaky[ -]?relu",
}
_ACTIVATION = (
    r"activation functions?|non-?linearit(?:y|ies)|(?:transfer|squashing) functions?|激[活励]函数|非线性函数"
)
ACTIVATION_NOUN = f"(?:{_ACTIVATION}|activations?)"


def _heads(kind: FactKind, table: dict[str, str]) -> list[Phrase]:
    return [Phrase(kind, value, words, head=True) for value, words in table.items()]


def _anywhere(kind: FactKind, table: dict[str, str]) -> list[Phrase]:
    return [Phrase(kind, value, words) for value, words in table.items()]


DESCRIPTIONS = [
    *_heads("function", ACTIVATIONS),
    Phrase(
        "function",
        "any",
        r"(?:any|arbitrary|some|generic|unspecified|general|smooth|differentiable)(?: [a-z-]+,?){0,3}? "
        r"(?:functions?|activations?|non-?linearit(?:y|ies))$|arbitrary$"
        r"|(?:任意|任何|某个|光滑|可[导微]).{0,8}函数$|任意的?$",
    ),
    Phrase("function", "activation", f"(?:{_ACTIVATION}|(?<=the )activation)$"),
    *_heads(
        "role",
        {
            "input": r"(?<!weighted )(?<!net )(?<!total )(?<!normali[sz]ed )(?<!centered )inputs?"
            r"|(?<!加权)(?<!净)(?<!总)(?<!到的)输入",
            "label": r"labels?|targets?|ground[ -]truth"
            r"|(?:desired|target|true|expected|correct) (?:outputs?|values?)"
            r"|标签|标记|目标(?!函数)|真实值|真值|(?:期望|目标|真实)输出",
            "parameter": r"parameters?|trainable|learnable|learned|(?<!超)参数|可学习的?",
            "weight": r"weights?|filter|kernel|权重|权值|连接权|卷积核",
            "bias": r"bias(?:es)?|thresholds?|offsets?|intercept|偏置|[阈阀]值|截距",
            "rate": r"learning[ -]rate|step[ -]size|学习速?率",
            "loss": r"loss(?:es)?|cost|objective|error(?= function)|(?:squared|total) error|损失|代价"
            r"|目标(?=函数)"
            r"|误差(?=函数)|均方误差|总误差",
            "output": r"(?<!desired )(?<!target )(?<!true )(?<!expected )outputs?|predictions?"
            r"|(?<!期望)(?<!目标)(?<!真实)输出|预测",
            "hidden": r"hidden states?|隐藏?状态",
            "size": r"(?:batch|vocabulary) size|number|dimension|length|个数|数[目量]|维[数度]|批大小|长度",
            "upstream": r"(?:upstream|incoming) (?:gradient|derivative)s?|上游.{0,4}梯度",
            "constant": r"constants?|hyper-?parameters?|常[数量]|超参数|定值",
        },
    ),
    Phrase(
        "statistic",
        "",
        r"(?<!running )(?<!moving )(?<!population )(?<!fixed )(?<!滑动)(?<!滑动平)(?:means?|average|variance"
        r"|standard deviation|sum|normali[sz](?:ing|ation) (?:constant|factor|term)|normali[sz]er"
        r"|partition function|均值|方差|标准差|之和|总和|归一化(?:常数|因子|项|系数)|配分函数)$",
    ),
    Phrase("role", "constant", r"fixed|frozen|固定"),
    *_anywhere(
        "property",
        {
            "one-hot": rf"one[ -]?hot|1-of-(?:k|{TERM})|独热",
            "binary": r"binary(?! (?:class|cross))|(?:0|zero) or (?:1|one)|二值|二元标签|0或者?1|0/1|0-1标签",
            "distribution": r"(?:probability |categorical )?distribution$|probability vector|概率分布$",
            "symmetric": r"(?<!skew-)(?<!anti-)symmetric|(?<!反)对称",
            "positive": r"positive(?=$| (?:constant|scalar|number|real|param|hyper))"
            r"|正[数的]$|正的?常数|正实数"
            r"|大于[零0]",
            "scalar": r"scalars?$|标量$",
            "column": r"columns?(?: vectors?)?$|列向量$",
            "row": r"rows?(?: vectors?)?$|行向量$",
            "vector": r"vectors?$|向量$",
            "matrix": r"matri(?:x|ces)$|矩阵$|方阵$",
        },
    ),
    *_anywhere(
        "special",
        {
            "kronecker": r"kronecker(?! product|积)|克罗内克(?!积)",
            "identity": r"identity(?: matrix)?$|unit matrix|单位矩?阵",
            "ones": r"all[ -]ones?|all[ -]1s?|of ones|ones (?:vector|matrix)|全[为是]?[1一]",
            "indicator": r"indicator|iverson|指示函数|示性函数",
        },
    ),
]

CONSTRAINT = re.compile(
    r"(?<![a-z])(?:ortho(?:gonal|normal)|unitary|rotation|permutation|projection matrix|idempotent|triangular"
    r"|(?<!off-)diagonal(?= matrix|$)|(?:skew|anti)-?symmetric|stochastic matrix"
    r"|unit[ -](?:vectors?|norm|length|variance)"
    r"|normali[sz]ed|standardi[sz]ed|whitened|cent(?:er|r)ed|zero[ -]mean|mean zero|sums? to (?:0|zero))"
    r"|正交|对角矩?阵|三角矩?阵|反对称|单位向量|归一化|标准化|中心化|白化|均值为[零0]|零均值"
)
_VARIANT = r"(?:tanh|relu|softmax|cross[ -]entropy|交叉熵|双曲正切)"
DEPARTURE = re.compile(
    rf"(?:but with|replace.{{0,40}}(?:by|with)|换[成为]|改[成为用])[^.;]{{0,16}}{_VARIANT}"
    rf"|{_VARIANT}[^.;]{{0,30}}(?:instead of|rather than|代替|替代)"
    r"|pass the output through (?:an? |the )?(?:sigmoid|tanh|relu|softmax)"
    r"|output (?:units?|layer) (?:are|is) linear|linear output|线性输出"
    r"|输出层[^,;]{0,4}(?:线性|不[用需].?激活)"
    r"|bias[^.;]{0,40}not a threshold|(?:阈值|减)[^.;]{0,12}改[成为][^.;]{0,4}偏置"
)
DUMMY = re.compile(
    r"(?:dummy|bias) (?:node|input|unit|feature)"
    r"|augmented (?:vector|weight|form|notation)"
    rf"|augment[^.;]{{0,30}} with (?:an? )?(?:constant|one|1|{TERM})"
    r"|(?:absorb|fold|merg|incorporat)[^.;]{0,40}into[^.;]{0,16}weight"
    r"|[哑虚]拟?[结节]点|哑元|增广(?:向量|权|形式|输入)|(?:[并纳归]入|吸收[进到入])权[重值]"
)
# Any input may be fixed, so this is a dummy only with its value.
FIXED_INPUT = re.compile(r"(?:constant|fixed|extra) (?:node|input|unit|feature)|固定的?输入")
# What is said in such a sentence may be of another model.
CONTRAST = re.compile(
    r"\b(?:unlike|(?:some|other|many) (?:books|authors|texts|sources)|keep\w* (?:\w+ ){1,2}separate)"
    r"|不同于|有[的些](?:书|资料|文献|教材)",
    re.IGNORECASE,
)
UNIT = re.compile(
    rf"(?:为|是|取|等于| (?:at|to|of|is|value|input) ) ?(?:({TERM})|([-−+]?1)(?:\.0)?(?![\d个]|\.\d))"
)
# There a mean or a variance is a parameter.
DISTRIBUTION = re.compile(r"gaussian|normal dist|prior|noise|latent|radial|rbf|高斯|正态|先验|噪声|径向")
RETURN = re.compile(r"^(?:going )?back to|^return(?:ing)? to|回到|^(?:recap|summary)|^[总小]结")
MIXES = re.compile(
    rf"({TERM}) (?:normali[sz]es|mixes|permutes|maps (?:a|the) vector"
    r"|(?:is|be) [a-z ]{0,30}(?:function|map) from)"
)
DETACHED = re.compile(
    rf"(?:treat|regard|hold|keep)\w* (?:[a-z]+ ){{0,2}}({TERM}) (?:as (?:an? )?)?(?:constant|fixed)"
    rf"|({TERM}) is (?:(?:treated|held|regarded) (?:as )?(?:an? )?(?:constant|fixed)|detached)"
    rf"|(?:stop|no|block)[a-z -]{{0,6}}gradients? (?:flows? )?(?:through|at|into) ({TERM})"
    rf"|({TERM})(?:视为|看[作成]|当[作成])常[数量]"
)
ELEMENTWISE = re.compile(
    r"hadamard|schur product|(?:element|entry|component|point)[ -]?wise (?:\w+ )?(?:product|multiplication)"
    r"|哈达[玛马]|阿达马|(?:逐个?元素|按元素|对应元素|逐点|逐位|按位).{0,2}[乘积]"
)

_LOSS = r"(?:gradient|derivative|梯度|导数|偏导)"
CONVENTIONS = [
    *_anywhere(
        "layout",
        {
            "numerator": r"numerator[ -](?:layout|convention)|jacobian (?:layout|convention|formulation)"
            r"|分子布局",
            "denominator": r"denominator[ -](?:layout|convention)|分母布局",
        },
    ),
    *_anywhere(
        "vectors",
        {
            shape: r"(?<!the )(?<!weight )(?<!bias )vectors (?:here |below )?(?:are|as) (?:always |all "
            rf"|written as |treated as |taken as )?{shape}"
            rf"s?|(?:use|using|with|assume) {shape} vectors|{shape}[ -]vector (?:convention|notation)"
            rf"|向量[都均默认全]*[是为按用]{han}向量|(?:采用|使用|默认为?){han}向量"
            for shape, han in (("column", "列"), ("row", "行"))
        },
    ),
    *_anywhere(
        "softmax",
        {
            shape: rf"softmax[^,;]{{0,40}}?(?:(?:each|every|per|by|along(?: the)?|over(?: the)?"
            rf"|across(?: the)?) {shape}s?"
            rf"|{shape}[ -]?wise|(?:按|逐|沿着?|每一?){han})|{shape}[ -]?wise softmax"
            rf"|(?:按|逐|每一?){han}[^,;]{{0,6}}softmax"
            for shape, han in (("column", "列"), ("row", "行"))
        },
    ),
    Phrase("softmax", "row", "softmax[^,;]{0,40}?last (?:axis|dimension)|最后一[个]?维[^,;]{0,6}softmax"),
    *_anywhere(
        "logarithm",
        {
            base: rf"log(?:arithm)?s?[^,;]{{0,30}}? base[ -](?:{base}|{word})(?!\d)"
            rf"|base[ -]{base} log(?:arithm)?s?"
            rf"|以{base}为底"
            for base, word in (("2", "two"), ("10", "ten"))
        },
    ),
    Phrase(
        "gradient-accent",
        "bar",
        r"(?:bar|overbar|overline)s? (?:[a-z]+ ){0,4}?(?:denotes?|marks?|means?|for) (?:[a-z]+ ){0,2}?"
        r"(?:gradient|derivative|adjoint)s?|[横划]线[^,;]{0,16}(?:梯度|导数)",
    ),
    Phrase(
        "differentials",
        "only",
        rf"small (?:change|perturbation|variation)s?(?= {TERM}| in {TERM})|perturb(?=.*{TERM})",
    ),
    Phrase(
        "sign",
        "step",
        r"(?:sgn|sign)[^.;]{0,20}(?:step function|阶跃)|(?:step function|阶跃函数) ?(?:sgn|sign)",
    ),
    Phrase("differentials", "also", r"differentials|the differential|(?:取|求|全|矩阵)微分"),
    Phrase("descent", "", r"(?:gradient|steepest)[ -]descent|sgd|梯度下降|最速下降|负梯度方向"),
    Phrase(
        "summation",
        "",
        r"einstein|summation convention|repeated ind(?:ices|exes|ex) (?:are|is) (?:implicitly )?summed"
        r"|sum(?:mation|ming|s)? over repeated ind(?:ices|exes)|爱因斯坦|求和约定"
        r"|重复.{0,4}[指下]标.{0,6}求和",
    ),
    *_anywhere(
        "superscript",
        {
            value: r"(?:superscripts?|upper ind(?:ex"
            rf"|ices))(?:(?!subscript)[^,;]){{0,50}}?(?<![a-z])(?:{english})"
            rf"|上标(?:(?!下标)[^,;]){{0,16}}?(?:{han})"
            for value, english, han in (
                ("sample", "(?:samples?|examples?|instances?|data points?)", "样[本例]"),
                ("layer", "layers?", "层"),
                ("time", "time(?:[ -]?steps?)?", "时刻|时间"),
            )
        },
    ),
    *_anywhere(
        "origin",
        {
            digit: rf"(?:ind(?:ices|exes|exing|ex)|subscripts)(?: [a-z]+){{0,3}}? (?:from|at) (?:{digit}"
            rf"|{word})(?![\d.]\d)"
            rf"|(?:{digit}|{word})[ -](?:based|indexed)|(?:下标|索引|编号).{{0,3}}从(?:{digit}|{han})"
            for digit, word, han in (("0", "zero", "零"), ("1", "one", "一"))
        },
    ),
]
GRADIENT = re.compile(_LOSS)
PREFIX = re.compile(r"leading|prefix|in front|prepend|前面加|前缀|开头|前加")

NEGATION = re.compile(
    r"\b(?:not|never|no|neither|nor|without|cannot|instead of|rather than|unlike)\b|n't\b"
    r"|\bnon-(?!linear|zero|neg)"
    r"|不[是为再必用要一需采使按假]|并非|而非|未必|没有|无需|非(?=对称)"
)
DENIAL = re.compile(
    r"(?:\bnot|n't|never) (?:assum|requir|know|need|say|claim)|\b(?:nothing|wrong|false)\b"
    r"|不(?:假[设定]|要求)"
)
# What is only supposed, or given as one choice among others, is not stated.
SUPPOSITION = re.compile(
    r"\b(?:if|when|whenever|unless|whether|were|would|could|might|may|such as|for (?:example|instance)"
    r"|typically"
    r"|usually|often|commonly|sometimes|replace[ds]?|in the case|later)\b"
    r"|\b(?:older|early|traditional(?:ly)?|historically)\b|早期|传统|\be\.g|\bcan be\b"
    r"|如果|假如|若(?!干)|当(?![作成前然做])|例如|比如|譬如|通常|常[用见]|一般|可以[是取用选]|替换|换成"
)
