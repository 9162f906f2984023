import pytest

from agent.react.plan import Plan
from agent.react.working import expression_of


@pytest.mark.parametrize(
    ("fact", "queries"),
    [
        ("depth of Lake Tazawa", ["depth of Lake Tazawa"]),
        ("birthplace of [author of Kokoro]", ["author of Kokoro", "birthplace of X"]),
        ("river that flows through the capital of Peru", ["capital of Peru", "river that flows through X"]),
        ("language of the island where Ann was born", ["island where Ann was born", "language of X"]),
        ("year when the firm that owns Old Mill began", ["firm that owns Old Mill", "year when X began"]),
        ("river on which Peru's capital lies", ["Peru's capital", "river on which X lies"]),
        ("firm that owns Old Mill], [head of the firm", ["firm that owns Old Mill", "head of X"]),
        ("population of [city of Otaru]", ["population of city of Otaru"]),
        ("population of the town of Otaru", ["population of town of Otaru"]),
        ("author of [novel The Sea of Fertility]", ["author of novel The Sea of Fertility"]),
        ("symptoms of Parkinson's disease", ["symptoms of Parkinson's disease"]),
        ("chief of [Nara Railways]", ["chief of Nara Railways"]),
        ("length of the Gulf of Finland", ["length of the Gulf of Finland"]),
        ("[こころの作者]の出身地", ["こころの作者", "Xの出身地"]),
    ],
)
def test_only_a_description_gets_a_search_of_its_own(fact, queries):
    plan = Plan.read(f"kind: [{fact}]")
    assert [plan.query(n, ["X"]) for n in range(len(plan.queries))] == queries


@pytest.mark.parametrize(
    ("sign", "findings", "expression"),
    [
        (" vs ", ["466 m", "1,174 m"], "1174 - 466"),
        (" + ", ["1.5 million", "3万人"], "1500000 + 30000"),
        (" vs ", ["-5 degrees", "3"], "3 - -5"),
        (" vs ", ["14 March 1879", "4 January 1643"], "1879 - 1643"),
        (" vs ", ["3,776 m", "14,411 feet"], "14411 feet - 3776 m"),
        (" vs ", ["5 ft 11 in", "6 ft 2 in"], None),
        (" vs ", ["100 BC", "37 AD"], None),
        (" * ", ["15%", "2 million"], "15% * 2000000"),
        (" + ", ["many", "3"], None),
        (", ", ["1", "2"], None),
    ],
)
def test_the_calculation(sign, findings, expression):
    assert Plan.read(f"kind: [a]{sign}[b]").expression(findings) == expression


@pytest.mark.parametrize(
    ("working", "expression"),
    [
        ("26 salty cookies - 9 cookies = 18. He has 18 left.", "26 - 9"),
        ("First $26 + $9 = $36. Then 36 x 1,200 = 43,200. So 43,200.", "(26 + 9) * 1200"),
        (r"\(26 \div 9 = 3\), so 3", "26 / 9"),
        (r"26 (red ones) + 9 more of them = $\boxed{45}$  in all.", "26 + 9"),
        ("x + 26 - 9 = 20, so the answer is 20", None),
        ("Half of 26 + 9 = 22", None),
        ("She has 26 dozen + 9 = 321", None),
        ("He has 26 1/2 + 9 = 35.5", None),
        ("26 x 9 = 224, so she pays $224 for 9 chairs.", "26 * 9"),
        ("26 - 9 = 17, so there are 4", None),
    ],
)
def test_a_working_becomes_one_expression(working, expression):
    assert expression_of(working, "26, 9 and 1200") == expression
