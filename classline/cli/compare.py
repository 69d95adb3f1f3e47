"""`classline compare`: is a change in the metrics more than noise?"""

import sys

from classline.project.errors import UserError
from classline.project.output import say_markdown
from classline.reporting.comparison import compare
from classline.workspace.revisions import align_row_keys, result_at


def run(base: str, head: str, fail_on_worse: bool) -> None:
    before = result_at(base)
    after = result_at(head)
    if not after.has_results:
        raise UserError(f"{head} has no metrics. Run dvc repro there, and commit reports/.")
    comparison = compare(*align_row_keys(before, after))
    say_markdown(comparison.markdown)
    if fail_on_worse and not comparison.passes:
        sys.exit(1)
