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
        ("26 - 9 = 17, so there are 4", None),
    ],
)
def test_a_working_becomes_one_expression(working, expression):
    assert expression_of(working, "26, 9 and 1200") == expression
