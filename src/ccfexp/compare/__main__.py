"""Does a framework help? It is tuned like the Original, repeated on fresh splits, and judged.

python -m ccfexp.compare dataset=ml100k dataset.split=intervened model=mf framework=ips,mine.py:Mine

framework, model    names, or your own classes as file.py:Class; both take several
trials              settings to try for each, the Original included (8)
repeats             fresh seeds and splits for each winner (5)
metrics             what to judge, such as [ndcg@10,tail/recall@20] (what chooses the epoch)
margin              a relative change that counts as no effect (0.02)
floors              whether to run popularity, EASE and the discount too (true)
out                 the folder for the report and verdict.json (report)
search.space.NAME   a space for a model or framework: '["framework.strength=interval(0,2)"]'

It takes any other key of python -m ccfexp, such as launcher=joblib or logger=wandb.
Repeat the command to resume it, or to add repeats.
"""

import sys

from ccfexp.cli.arguments import answer_help, parse_arguments
from ccfexp.cli.process import short_errors
from ccfexp.config.composition import key_of
from ccfexp.console import results
from ccfexp.errors import RunError


def main() -> None:
    answer_help(__doc__)
    with short_errors():
        from ccfexp.compare.comparing import compare
        from ccfexp.compare.design import OWN_KEYS, CompareSettings
        from ccfexp.report.output import print_document

        own = [argument for argument in sys.argv[1:] if key_of(argument) in OWN_KEYS]
        settings = parse_arguments(CompareSettings, __doc__, own)
        report = compare([argument for argument in sys.argv[1:] if argument not in own], settings)
        print_document(report.document, ())
        for caveat in dict.fromkeys(c for t in report.document.tables for c in t.caveats):
            results.print(caveat, style="yellow")
        if report.page:
            results.print(f"\nWrote {report.page}")
        if not report.verdicts["repeats"].all():
            raise RunError("A method's runs failed. Repeating the command tries only those.")


if __name__ == "__main__":
    main()
