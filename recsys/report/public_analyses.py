from recsys.report.analyses.breadth import ReportedBreadth, breadth
from recsys.report.analyses.health import ReportedDiagnosis, diagnose

__all__ = ["ReportedBreadth", "ReportedDiagnosis", "breadth", "diagnose"]
