"""The study that `dialasso init` writes must be valid, and mean what the files mean."""

import json
from pathlib import Path

import pytest
import yaml

from dialasso.corpus.guess import guess_study
from dialasso.errors import InputError
from dialasso.study.loading import Study


def guessed(*paths):
    text = guess_study(paths)
    study = Study.model_validate(yaml.safe_load(text))
    return study.corpora["mine"], next(iter(study.tasks.values())), text


def test_two_files_in_any_order(tmp_path):
    turns, dialogues = tmp_path / "a: b.csv", tmp_path / "#1.csv"
    turns.write_text("Call ID;Turn No;Utterance\n1;1;hi\n1;2;no\n2;1;hi\n2;2;yes\n3;1;hi\n3;2;oh\n")
    dialogues.write_text("Call ID,Customer,Rating,Resolved\n1,x,1,No\n2,y,5,Yes\n3,y,4,Yes\n")
    corpus, task, text = guessed(dialogues, turns)
    assert (corpus.turns, corpus.dialogues) == (str(turns), str(dialogues))
    assert corpus.columns.model_dump(exclude_none=True) == {
        "dialogue": "call_id",
        "speaker": "customer",
        "turn": "turn_no",
        "text": "utterance",
    }
    assert (task.label, task.balance, task.min_turns) == ("resolved", "weights", 1)
    assert corpus.ignore == ["rating"]
    assert "1 false, 2 true" in text


def test_session_numbers_of_each_student_and_unclear_dates(tmp_path):
    path = tmp_path / "log.csv"
    rows = [f"{who},{k},0{k}/02/2024,{k == 1}" for who in "ab" for k in (1, 1, 2, 2)]
    path.write_text("\n".join(["student,session,date,finished", *rows]))
    corpus, task, text = guessed(path)
    assert corpus.columns.dialogue == ["student", "session"]
    assert task.label == "finished"
    assert "day_first: false  # CHECK THIS GUESS." in text


@pytest.mark.parametrize("wrapped", [False, True])
def test_chat_messages(tmp_path, wrapped):
    messages = [{"role": role, "content": "hi"} for role in ("system", "user", "assistant")]
    chats = [{"id": k, "user_id": "u", "escalated": k == 1, "messages": messages} for k in range(3)]
    (tmp_path / "chats.json").write_text(json.dumps({"chats": chats} if wrapped else chats))
    corpus, task, _ = guessed(tmp_path / "chats.json")
    assert (corpus.format, corpus.dialogues_key) == ("json", "chats" if wrapped else None)
    assert (corpus.columns.dialogue, corpus.columns.speaker) == ("id", "user_id")
    assert (corpus.user, corpus.system, task.label) == (["user"], ["assistant"], "escalated")


def test_flat_json_lines_are_a_table_and_may_lack_a_label(tmp_path):
    (tmp_path / "log.jsonl").write_text('{"chat": 1, "text": "a"}\n{"chat": 1, "text": "b"}\n')
    corpus, task, _ = guessed(tmp_path / "log.jsonl")
    assert (corpus.format, corpus.columns.dialogue, task.label) == (
        "table",
        "chat",
        "CHOOSE A LABEL",
    )


def test_convokit_folder():
    corpus, task, _ = guessed(Path(__file__).parent / "fixtures" / "convokit")
    assert (corpus.format, task.label) == ("convokit", "solved")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no file .*gone\.csv"):
        guess_study([tmp_path / "gone.csv"])
