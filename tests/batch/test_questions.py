from datetime import timedelta

import openpyxl
import pytest

from agent.batch.questions import QuestionFile, cell_text
from agent.core.errors import UsageError
from tests.support import write

QUESTIONS = ["1, 2; 3?", "東京の\n天気①"]
SAVED = {
    "plain.csv": 'id,question\n1,"1, 2; 3?"\n2,"東京の\n天気①"\n',
    "windows.CSV": '\ufeffid,Question\r\n1,"1, 2; 3?"\r\n,\r\n\r\n2,"東京の\r\n天気①"\r\n',
    "titled.csv": 'Questions\n\nid; 質問 \n1;"1, 2; 3?"\n2;"東京の\n天気①"',
    "dated.csv": 'Questions,2026-03-01\nid,question\n1,"1, 2; 3?"\n2,"東京の\n天気①"',
    "excel.txt": 'id\tquestion\n1\t1, 2; 3?\n2\t"東京の\n天気①"\n',
    "fenced.csv": '```csv\nid,question\n1,"1, 2; 3?"\n2,"東京の\n天気①"\n```\n',
    "tabs.tsv": 'question\tid\n1, 2; 3?\t1\n"東京の\n天気①"\t2\n',
    "lines.jsonl": '\ufeff{"Question": "1, 2; 3?"}\r\n\r\n{"question": "東京の\\n天気①"}',
}


def questions_in(*arguments, **options):
    file = QuestionFile(*arguments, **options)
    return [cell_text(row[file.column]) for row in file]


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(name):
    assert questions_in(write(name, SAVED[name])) == QUESTIONS


def test_a_workbook_with_a_title():
    book, file = openpyxl.Workbook(), write("q.xlsx", b"")
    for row in (["調査"], [], ["番号", "質問"], *enumerate(QUESTIONS)):
        book.active.append(row)
    book.save(file)
    assert questions_in(file) == QUESTIONS


def test_shift_jis_needs_its_flag():
    file = write("q.csv", SAVED["plain.csv"].encode("cp932"))
    assert questions_in(file, encoding="Shift_JIS") == QUESTIONS
    with pytest.raises(UsageError, match="--encoding shift_jis"):
        questions_in(file)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2", "--column"),
        ("id,type,text\n1,question,A?\n2,question,B?", "--column"),
        ("question,質問\n1,2", "which column"),
        ("id,question\n1,a,b", "line 2"),
        ('id,question\n1,"a\n2,b', "quotes"),
        ("question\n", "no questions"),
    ],
)
def test_an_ambiguous_file_names_the_cause(text, cause):
    with pytest.raises(UsageError, match=cause):
        questions_in(write("q.csv", text))


def test_a_question_that_ends_in_a_header_word_is_no_header():
    lines = ["What is A?", "Translate this word, input", "What is B?"]
    assert questions_in(write("q.csv", "\n".join(["question", *lines]))) == lines


def test_a_formula_with_no_value_is_named():
    book, file = openpyxl.Workbook(), write("q.xlsx", b"")
    for cell in ("question", "a", '=A2&"b"'):
        book.active.append([cell])
    book.save(file)
    with pytest.raises(UsageError, match="row 3"):
        questions_in(file)


def test_a_duration_of_over_a_day_is_in_hours():
    assert [cell_text(timedelta(hours=26, seconds=n)) for n in (0, 5)] == ["26:00", "26:00:05"]
