from recsys.report.analyses.tables import cell, print_frame

__all__ = ["MEASURES", "cell", "print_frame"]
MEASURES: dict[str, str] = {}
