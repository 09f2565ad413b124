import html
import re
import shlex
import shutil

import numpy as np
import polars as pl
import pytest

import recsys as rs
from recsys.cli.main import main
from recsys.report import pages
from recsys.report.run.verdict import answer


def test_a_folder_draws_the_same_page_again_from_its_json_alone(finished, tmp_path):
    for file in finished[1].glob("*.json"):
        shutil.copy(file, tmp_path)
    assert main(["report", str(tmp_path)]) == 0
    first, again = ((at / "report.html").read_text("utf-8") for at in (finished[1], tmp_path))
    assert again.replace(str(tmp_path), str(finished[1])) == first
    assert len(first.encode()) < 6_000_000


def test_other_folders_and_names_are_refused(finished, tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == 2
    assert "has no summary.json" in capsys.readouterr().err
    with pytest.raises(rs.InputError, match=r"\.html"):
        finished[0].save_report(tmp_path / "events.csv")
    assert not list(tmp_path.iterdir())


def test_the_command_on_the_page_gives_the_tuned_slates(marked_up, tmp_path, monkeypatch):
    result, folder, _ = marked_up
    command = re.search(
        r"<pre>(slatewise rerank .*?)</pre>", (folder / "report.html").read_text("utf-8")
    )[1]
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(html.unescape(command).replace("\\\n", ""))[1:]) == 0
    found, wanted = (
        pl.read_parquet("slates.parquet"),
        result.slates[result.summary["verdict"]["delivers"]].to_frame(),
    )
    assert found.sort("user", "rank")["item"].equals(wanted.sort("user", "rank")["item"])


def test_a_page_that_cannot_be_drawn_leaves_the_earlier_run(
    log, quick, finished, tmp_path, monkeypatch
):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    folder = shutil.copytree(finished[1], tmp_path / "run")
    monkeypatch.setattr("recsys.report.run.page.save_page", full_disk)
    with pytest.raises(OSError, match="No space"):
        rs.run(events=log, out=folder, k=3, **quick)
    for file in finished[1].iterdir():
        assert (folder / file.name).read_bytes() == file.read_bytes()


def test_the_details_agree_with_the_runs_tables(finished):
    result, folder = finished
    details, slates = result.details, pl.read_parquet(folder / "slates.parquet")
    counts = slates.filter(system="tuned")["item"].value_counts(sort=True)["count"].to_numpy()
    exposure = details["exposure"]["systems"]["tuned"]
    assert exposure["items"] == len(counts)
    shares = [counts[:rank].sum() / counts.sum() for rank in details["exposure"]["ranks"]]
    assert exposure["cumulative"] == pytest.approx(shares, abs=1e-4)
    for by in ("breadth", "activity"):
        parts = result.evaluation.by_segment(by)
        found = {
            row["name"]: row["ild"]["change"] for row in details["segments"] if row["by"] == by
        }
        wanted = {name: part.comparisons["tuned"]["ild"].change for name, part in parts.items()}
        assert found == pytest.approx(wanted)
    pools = pl.read_parquet(folder / "candidates.parquet").cast({"user": str, "item": str})
    assert len(details["examples"]) == 4
    for user in details["examples"]:
        after = slates.filter(pl.col("user").cast(str) == user["user"], system="tuned")
        assert [slot["title"] for slot in user["after"]] == after["item"].cast(str).to_list()
        for slot in user["after"]:
            rank = pools.filter(user=user["user"], item=slot["title"])["rank"].item()
            assert (slot["original_rank"], slot["kept"]) == (rank, rank <= 10)
    assert 0 < details["latency"]["p50"] <= details["latency"]["p99"]


@pytest.mark.parametrize("settings", [{"k": 1}, {"floor": {"ndcg": 50}}, {"trials": 1}])
def test_runs_with_little_to_show_still_get_a_page(settings, log, quick, tmp_path):
    result = rs.run(events=log, out=tmp_path, **quick | settings)
    assert answer(result.summary).headline in html.unescape(
        (tmp_path / "report.html").read_text("utf-8")
    )
    assert "exposure" in result.plots()


def test_a_catalogue_too_small_to_diagnose_still_gets_a_page(tmp_path):
    rng, users = np.random.default_rng(0), np.arange(4)
    pools = rs.ItemLists.from_arrays(np.tile(np.arange(2, 6), (4, 1)), rng.random((4, 4)))
    events, truth = (pl.DataFrame({"user": users, "item": [item] * 4}) for item in (0, 3))
    rs.tune(
        pools,
        events=events,
        truth=truth,
        embeddings=rng.random((6, 3)),
        k=2,
        trials=3,
        out=tmp_path,
    )
    assert "Too few items" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("fault", ["cut", "unwritable"])
def test_a_faulty_cache_of_templates_changes_nothing(fault, finished, tmp_path, monkeypatch):
    def drawn():
        pages._templates.cache_clear()
        return finished[0]._repr_html_()

    monkeypatch.setenv("SLATEWISE_CACHE", str(tmp_path))
    first = drawn()
    (file,) = (tmp_path / "templates").iterdir()
    file.write_bytes(file.read_bytes()[:20])
    if fault == "unwritable":
        monkeypatch.setenv("SLATEWISE_CACHE", str(file))
    assert drawn() == first
    pages._templates.cache_clear()
