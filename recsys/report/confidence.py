from recsys.report.analyses.confidence import print_confidence

__all__ = ["print_confidence"]
