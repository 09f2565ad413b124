"""Finishing a run again for another of its trials, from what its folder holds."""

import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from math import isclose
from pathlib import Path
from typing import Any

from recsys.base.errors import InputError
from recsys.base.plugins import plugin_file
from recsys.base.progress import log
from recsys.experiment.choosing.storage import INPUTS, load_record, side_tables
from recsys.experiment.config import RunConfig
from recsys.experiment.folder.contents import Draw, write_run
from recsys.experiment.folder.documents import CONFIG, SUMMARY
from recsys.experiment.folder.run_folder import RunFolder
from recsys.experiment.own_model.options import TuneConfig
from recsys.experiment.own_model.tune import tune_with
from recsys.experiment.pipeline.result import Result
from recsys.experiment.pipeline.run import run_with
from recsys.io.staging import finish_commit
from recsys.io.tables.options import ReadOptions
from recsys.io.versions import read_stamped
from recsys.metrics.registry import find_metric
from recsys.rerank.methods.registry import METHODS, find_method, method_name

_STUDY = "study.db"
_TEXT_FILES = ("text.parquet", "text.parquet.encoder.npz")


class _SameRun(RunFolder):
    """A folder that takes the earlier run's identity, and so resumes its finished study."""

    def __init__(self, options: RunConfig | TuneConfig, config: dict[str, Any], study: str) -> None:
        self._config, self._study = config, study
        super().__init__(options)

    @cached_property
    def identity(self) -> dict[str, Any]:
        return {part: self._config[part] for part in ("settings", "inputs", "versions")}

    @property
    def key(self) -> str:
        return self._study


def choose(
    folder: str | Path,
    trial: int | str,
    out: str | Path,
    methods: Sequence[Any] = (),
    metrics: Sequence[Any] = (),
    draw: Draw | None = None,
) -> Result:
    """The models are fitted again with the settings that were found; nothing is searched."""
    source = Path(folder).expanduser()
    finish_commit(source)
    summary, config = (
        read_stamped(source / SUMMARY, "summary"),
        read_stamped(source / CONFIG, "config"),
    )
    if "verdict" not in summary:
        raise InputError(
            f"{source} was made by an earlier release, which kept neither the inputs nor a gain "
            "for other trials; run it again, and choose from the new folder"
        )
    if Path(out).expanduser().resolve() == source.resolve():
        raise InputError(f"--out must be another folder, so that {source} stays as it is")
    record, study = load_record(source, _number(trial, summary))
    _check_study(source / _STUDY, summary["trials"])
    kind = TuneConfig if "candidates" in config["inputs"] else RunConfig
    # The record answers for the inputs, which only have to be there; its tables need no options.
    given = {name: source / INPUTS for name in kind.input_fields() if name in config["inputs"]}
    settings = {
        key: at for key, at in config["settings"].items() if key not in ReadOptions.model_fields
    }
    settings |= _own_code(settings, methods, metrics) | given | side_tables(record)
    options = kind(**settings, out=Path(out))
    with _SameRun(options, config, study) as target:
        copy = target.study()
        assert copy is not None
        shutil.copyfile(source / _STUDY, copy)
        if isinstance(options, TuneConfig):
            result = tune_with(options, target, record)
        else:
            result = run_with(options, target, record)
        if not isclose(
            result.evaluation["base"]["ndcg"], summary["systems"]["base"]["ndcg"], rel_tol=1e-3
        ):
            log.warning(
                "The models did not come out quite as in %s, as happens on another machine or "
                "with other versions. The new folder's figures are those of its own lists.",
                source,
            )
        copies = [source / name for name in _TEXT_FILES if settings.get("text")]
        write_run(target, result, draw, copies)
    return result


def _number(trial: int | str, summary: dict[str, Any]) -> int:
    offered = {name: offer["trial"] for name, offer in summary["offers"].items()}
    text = str(offered.get(str(trial), trial))
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) < summary["trials"]):
        raise InputError(
            f"there is no trial {trial!r}; give a number from 0 to {summary['trials'] - 1}, as in "
            f"trials.parquet and on the report's chart, or {' or '.join(offered)}"
        )
    return int(text)


def _check_study(path: Path, trials: int) -> None:
    """The tuner would run again any trial that is missing."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as study:
            whole = study.execute("SELECT count(*) FROM trials").fetchone() == (trials,)
    except sqlite3.Error:
        whole = False
    if not whole:
        raise InputError(f"{path} is damaged or missing; restore it, or do the run again")


def _own_code(
    settings: dict[str, Any], methods: Sequence[Any], metrics: Sequence[Any]
) -> dict[str, list[Any]]:
    """A stored file never runs code, so the user names their own again."""
    own_methods = {method_name(find_method(method)): method for method in methods}
    own_metrics = {find_metric(metric).name.lower(): metric for metric in metrics}
    own_metrics |= {_short(metric): metric for metric in metrics if isinstance(metric, str)}

    def again(stored: Any, flag: str) -> Any:
        name = stored["name"].lower() if isinstance(stored, dict) else _short(stored)
        known = own_methods if flag == "method" else own_metrics
        if (
            isinstance(stored, str)
            and not plugin_file(stored)
            and (flag == "metric" or name in METHODS)
        ):
            return known.get(name, stored) if flag == "method" else stored
        if name not in known:
            raise InputError(
                f"the run used a {flag} of your own, {name}, and a folder never runs code by "
                f"itself; give --{flag} FILE.py:Name, or {flag}= in Python"
            )
        return known[name]

    flags = {"method": "method", "metric": "metric", "maximize": "metric"}
    return {key: [again(stored, flag) for stored in settings[key]] for key, flag in flags.items()}


def _short(name: str) -> str:
    return name.rpartition(":")[2].rpartition(".")[2].lower()
