import re
import shlex

import pandas as pd
import pytest

import tfrec_denoise

pytestmark = pytest.mark.slow


@pytest.mark.xdist_group("run")
def test_the_page_is_self_contained_escapes_titles_and_compares_like_with_like(run, run_folder, command, tmp_path):
    hostile = "<script>alert(1)</script>"
    pd.DataFrame({"item_id": run.log.item_ids, "title": hostile}).to_csv(tmp_path / "titles.csv", index=False)
    tfrec_denoise.fit(run.log, "hsd", preset="paper", backbone="stamp", epochs=1, width=8, out=tmp_path / "paper")
    flags = ["--out", tmp_path / "page.html", "--titles", tmp_path / "titles.csv"]
    assert command("report", run_folder, tmp_path / "paper", f"{run_folder}/", *flags)[0] == 0
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert set(re.findall(r'(?:src|href)="(\w+:)', page)) == {"data:"}
    assert f"{run.metrics['test']['NDCG@10']:.4f}" in page
    assert "against context" in page
    assert re.findall(r"<td>(not comparable|1)</td>", page) == ["not comparable", "1"]


def test_the_tutorials_commands_run(frame, docs_code, command, checks_in_process, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = frame[:500]
    frame.set_axis(["Visitor ID", "sku", "event_time"], axis=1).to_csv("clicks.csv", index=False)
    for verb in ("inspect", "train", "report", "recommend", "denoise", "export"):
        arguments = shlex.split(docs_code("tutorial.md", f"tfrec-denoise {verb}"))[1:]
        assert command(*arguments, *["--epochs", 1, "--backbone", "stamp"] * (verb == "train"))[0] == 0
    assert (tmp_path / "saved_models" / "shop" / "1" / "saved_model.pb").exists()
    assert len(pd.read_csv("scores.csv")) == len(frame)
