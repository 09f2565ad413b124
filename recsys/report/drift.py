from recsys.report.analyses.drift import drift, print_drift

__all__ = ["drift", "print_drift"]
