from recsys.report.run.result import run, tune

__all__ = ["run", "tune"]
