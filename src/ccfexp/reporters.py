"""Every kind of experiment that a report can hold."""

from ccfexp.gating import report as gating
from ccfexp.recsys import report as recsys

REPORTERS = {reporter.kind.name: reporter for reporter in (recsys.REPORTER, gating.REPORTER)}
