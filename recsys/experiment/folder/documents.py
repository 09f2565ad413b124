"""The names of a run folder's documents, apart so that drawing a page does not load Optuna."""

SUMMARY, CONFIG, DETAILS, PAGE = "summary.json", "config.json", "report.json", "report.html"
