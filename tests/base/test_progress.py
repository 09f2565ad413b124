import logging

import recsys as rs


def test_a_long_job_prints_progress_unless_logging_is_set_up(quick, log, monkeypatch, capsys):
    logger = logging.getLogger("recsys")
    rs.run(events=log, **quick)  # pytest has handlers of its own on the root logger.
    assert "Tuning" not in capsys.readouterr().err
    monkeypatch.setattr(logger, "propagate", False)
    monkeypatch.setattr(logger, "handlers", [])
    rs.run(events=log, **quick)
    assert "Tuning: 6 trials" in capsys.readouterr().err
    assert (logger.handlers, logger.level) == ([], logging.NOTSET)
