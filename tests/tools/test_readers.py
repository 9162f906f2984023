"""What is read in one place, and used in several."""

import subprocess
import sys
from datetime import date, timedelta

import openpyxl
import pytest

from agent import documents
from agent.batch.questions import QuestionFile, cell_text
from agent.documents.convert import read_document
from agent.text.figures import figures_in
from tests.support import write
from tools.calculator import calculate


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("007", "007"),
        (1.1 * 3, "3.3"),
        (date(2026, 2, 1), "2026-02-01"),
        (timedelta(hours=26, seconds=5), "26:00:05"),
        ("_x0041_B", "AB"),
    ],
)
def test_a_cell_reads_alike_as_text_as_a_table_and_as_a_question(value, shown, cli):
    book, file = openpyxl.Workbook(), write("t.xlsx", b"")
    for row in (["name", "question"], ["a", value]):
        book.active.append(row)
    book.save(file)
    assert read_document(file.read_bytes(), file.name).text.splitlines()[-1] == f"| a | {shown} |"
    assert cli("tools", "run", "sql", "FROM t", "--data", file).out.splitlines()[-1] == f"a | {shown}"
    assert [cell_text(row["question"]) for row in QuestionFile(file)] == [shown]


@pytest.mark.parametrize(
    ("numeral", "value"),
    [("1億2千万", 120_000_000), ("1万千", 11_000), ("2千百万", 21_000_000), ("1.5兆", 15 * 10**11), ("0千万", 0)],
)
def test_a_japanese_numeral_reads_alike_in_a_text_and_in_the_calculator(numeral, value):
    assert [figure.value for figure in figures_in(numeral)] == [value]
    assert calculate(numeral) == f"{numeral} = {value}"


def test_an_unknown_kind_of_table_is_told_the_known_ones(cli):
    assert ".parquet" in cli("tools", "run", "sql", "FROM t", "--data", write("t.pdf", "a")).err


@pytest.mark.parametrize("name", documents.__all__)
def test_each_public_name_is_there(name):
    assert getattr(documents, name).__name__ == name


def test_importing_the_package_loads_no_reader():
    code = "import sys, agent.documents; print([name for name in sys.modules if name.startswith('agent.documents.')])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
