from recsys.report.run.verdict import decide

__all__ = ["decide"]
