import json
import os
import pty
import subprocess

from tests.conftest import COMMAND, run, write

TEXT = "Niega fiebre 😷. Tiene neumonía."


def test_piped_output_is_the_library_s_json_whatever_the_console(pipeline):
    done = run("annotate", TEXT, env={"PYTHONIOENCODING": "cp1252"})
    assert (json.loads(done.stdout.decode()), done.err) == (pipeline(TEXT).to_dict(), "")


def test_standard_input_keeps_its_line_ends(pipeline):
    text = "Neumonía.\r\nAsma."
    assert run("annotate", "-", "--format", "brat", stdin=text.encode("utf-16")).out == pipeline(text).to_brat()


def test_a_closed_pipe_is_no_error():
    process = subprocess.Popen(
        [*COMMAND, "annotate", "Tiene asma. " * 500], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.read(10)
    process.stdout.close()
    assert process.stderr.read() == b""
    process.wait(60)


def test_a_terminal_gets_colour_but_not_the_note_s_escapes():
    screen, terminal = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm"}
    subprocess.run(
        [*COMMAND, "annotate", "Tiene asma. \x1b]0;x\x07 [bold]"],
        stdout=terminal,
        check=True,
        env=environment,
        timeout=60,
    )
    shown = os.read(screen, 10_000)
    assert b"\x1b[31masma" in shown
    assert b"\x1b]" not in shown
    assert b"[bold]" in shown


def test_explain():
    assert 'Negated: context denies, cue "Niega"' in run("annotate", TEXT, "--explain").out


def test_other_languages_do_not_break_it():
    assert json.loads(run("annotate", "El pacient no té febre. No chest pain.").out)["lang"] == "es"
    assert "it has: en, es" in run("annotate", "fever", "--lang", "fr", code=2).err


def test_cuda_without_a_gpu_is_a_clear_error():
    assert (
        "needs an NVIDIA GPU"
        in run("annotate", "tos", "--device", "cuda", code=2, env={"CUDA_VISIBLE_DEVICES": ""}).err
    )


def test_info():
    assert all(word in run("info").out for word in ("es-default", "SYMPTOM", "CC BY-NC-SA"))


def test_evaluate(tmp_path):
    text = "sin tos ni asma"
    gold = (
        "T1\tDISO 4 7\ttos\nA1\tAssertion T1 Negated\nT2\tDISO 11 15\tasma\nT3\tNeg_cue 0 3\tsin\n"
        "R1\tNegation Arg1:T3 Arg2:T1\n#1\tAnnotatorNotes T1\tC0010200; Cough"
    )
    pred = (
        "T1\tDISO 4 7\ttos\nA1\tAssertion T1 Negated\nA2\tSubject T1 Other\nT2\tPROC 11 15\tasma\n"
        "#1\tAnnotatorNotes T1\tC0000001 | C0010200"
    )
    write(tmp_path, {"g/a.txt": text, "g/a.ann": gold, "p/a.txt": text, "p/a.ann": pred})
    scores = json.loads(run("evaluate", "--gold", tmp_path / "g", "--pred", tmp_path / "p", "--json").out)
    assert {task: (round(row["f1"], 2), row["support"]) for task, row in scores.items()} == {
        "entities": (0.4, 3), "attributes": (1, 1), "relations": (0, 1), "concepts": (0, 1),
    }  # fmt: skip


def test_the_shipped_model_holds_its_scores(data):
    scores = json.loads(run("evaluate", "--gold", data / "es" / "ct-ebm-sp" / "dev", "--json").out)
    floors = {"entities": 0.84, "attributes": 0.81, "relations": 0.61}
    assert {task: scores[task]["f1"] for task, floor in floors.items() if scores[task]["f1"] < floor} == {}
