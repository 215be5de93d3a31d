"""Whole pieces of work on the page of `medner review`."""

import csv
import io
import json

from playwright.sync_api import expect

from medner import read_corpus
from tests.conftest import run, tree, write
from tests.server.running import NAME, RULES_ONLY, add_by_typing, choose, edit, row, running, set_code, settle, visiting

TOKEN = "s" * 16
NOTES = {
    f"{NAME}.txt": "Tiene asma y zorgosis. Toma enalapril 20 mg.",
    "b/2.txt": "Viene del club de gota. Tiene anemia.",
    "c.txt": "Tiene gota. Creatinina 1,4 mg/dl.",
}


def test_a_batch_is_corrected_through_a_crash_and_teaches_the_next_run(browser, tmp_path):
    out, log = tmp_path / "out", tmp_path / "log"
    batch = ("batch", "--in", write(tmp_path / "notes", NOTES), "--out", out, "--format", "jsonl", *RULES_ONLY)
    run(*batch)
    with running(log, "review", out, *RULES_ONLY) as server, visiting(browser, server) as page:
        expect(page.locator("#name")).to_have_text(NAME)
        expect(page.locator("#progress")).to_have_text("0 de 3 revisadas")
        other = page.context.new_page()
        other.goto(page.url)
        edit(other, "problems", "asma")

        add_by_typing(page, "zorgosis", "DISO")
        set_code(page, "L40.9")
        expect(page.locator("#standing")).to_have_text("Cambios guardados")
        choose(other, "#state", "Negado")
        expect(other.locator("#message")).to_contain_text("Otra pestaña")
        expect(row(other, "problems", "zorgosis")).to_contain_text("L40.9")
        expect(row(other, "problems", "asma")).not_to_contain_text("Negado")

        page.click("#done")
        expect(page.locator("#name")).to_have_text("b/2")
        edit(page, "problems", "gota")
        page.click("#delete")
        settle(page)
        page.keyboard.press("j")
        expect(page.locator("#name")).to_have_text("c")
        page.reload()
        expect(page.locator("#name")).to_have_text("c")
        assert NAME not in page.url + page.title()

        server.process.kill()
        edit(page, "problems", "gota")
        choose(page, "#state", "Negado")
        expect(page.locator("#state-fault")).to_contain_text("El servidor no responde")

    saved = tree(out / "reviewed")
    run(*batch, "--overwrite", "--prune")
    assert tree(out / "reviewed") == saved
    with running(log, "review", out, *RULES_ONLY) as server, visiting(browser, server) as page:
        expect(page.locator("#name")).to_have_text("b/2")
        expect(page.locator("#problems strong")).to_have_text(["anemia"])
        for following in ("c", "c"):
            page.keyboard.press("d")
            settle(page)
            expect(page.locator("#name")).to_have_text(following)
        expect(page.locator("#progress")).to_have_text("3 de 3 revisadas")
        expect(page.locator("#message")).to_contain_text("Todas las notas están revisadas")

    assert "1 terms, 1 exceptions" in run("teach", out).err
    settings = ("--config", out / "reviewed" / "lessons" / "medner.toml", *RULES_ONLY)
    taught = run("annotate", "Zorgosis. Va al club de gota. Tiene gota.", "--format", "json", *settings)
    problems = json.loads(taught.out)["records"]["problems"]
    assert [(found["problem"], found["icd10"]) for found in problems] == [("Zorgosis", "L40.9"), ("gota", "M10.9")]
    assert sorted(doc.text for doc in read_corpus(out / "reviewed")) == sorted(NOTES.values())
    run("train", "--train", out / "reviewed", "--out", tmp_path / "model", "--passes", "1")


def test_samples_are_judged_with_one_key_behind_the_token(browser, tmp_path):
    notes = write(tmp_path / "notes", NOTES | {"d.pdf": "%PDF-1.4"})
    evidence = write(tmp_path, {"cohort.csv": "document,criterion,start,end\nc,gota,6,10\nb/2,gota,18,22\n"})
    command = ("review", notes, "--evidence", evidence / "cohort.csv", *RULES_ONLY)
    with running(tmp_path / "log", *command, MEDNER_TOKEN=TOKEN) as server, visiting(browser, server) as page:
        routes = server.get("/openapi.json").json()["paths"]
        posts = [path for path, methods in routes.items() if list(methods) == ["post"]]
        assert set(routes) - set(posts) == {"/health"}
        assert {server.post(path, json={}).status_code for path in posts} == {401}
        elsewhere = {"authorization": f"Bearer {TOKEN}", "origin": "http://elsewhere.example"}
        assert {server.post(path, json={}, headers=elsewhere).status_code for path in posts} == {403}

        page.fill("#token", TOKEN)
        page.press("#token", "Enter")
        for _ in range(2):
            expect(page.locator("#question h2")).to_contain_text("cumple «gota»")
            settle(page)
            page.keyboard.press("n" if "club" in page.text_content("blockquote") else "s")
            settle(page)
        expect(page.locator("#overall")).to_contain_text("1 correctos de 2")

        page.fill("#draw-size", "4")
        page.click("#draw button")
        settle(page)
        for key in ("s", "s", "n", "ArrowLeft", "s"):
            page.keyboard.press(key)
            settle(page)
        page.reload()
        expect(page.locator("#answered")).to_have_text("3 de 4 juzgados")
        words = page.text_content("blockquote mark")
        page.click("#open-note")
        expect(page.locator("#editor h2")).to_have_text(words)
        page.fill("#position", "4")
        page.press("#position", "Enter")
        expect(page.locator("#remarks")).to_contain_text("Esta nota no se puede leer")
        page.click("#to-sample")
        page.click("#wrong")
        expect(page.locator("#overall")).to_contain_text("3 correctos de 4. Intervalo del 95 %: 30 % – 95 %")

    rows = list(csv.DictReader(io.StringIO(run("precision", notes).out)))
    whole = [(found["right"], found["judged"], found["low"]) for found in rows if found["table"] == "all"]
    assert whole == [("1", "2", "0.095"), ("3", "4", "0.301")]
