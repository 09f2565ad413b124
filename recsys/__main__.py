"""`python -m recsys` is the slatewise command."""

from recsys.cli.main import main

raise SystemExit(main())
