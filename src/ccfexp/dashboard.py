"""Build a W&B workspace for the runs that logger=wandb has sent.

python -m ccfexp.dashboard entity=MY_TEAM project=ccfexp

entity      the W&B user or team (WANDB_ENTITY, else your default one)
project     (WANDB_PROJECT, else ccfexp)
attribute   whose paradox metrics to show (gender)
"""

from dataclasses import dataclass
from typing import Any

from ccfexp.cli.arguments import parse_arguments
from ccfexp.cli.process import short_errors
from ccfexp.config.settings import LoggerSettings
from ccfexp.console import results
from ccfexp.errors import RunError, SettingError
from ccfexp.store.wandb_access import destination, obstacle


@dataclass(frozen=True, kw_only=True)
class _Settings:
    entity: str | None = None
    project: str | None = None
    attribute: str = "gender"


def build_workspace(entity: str, project: str, attribute: str) -> Any:
    try:
        import wandb_workspaces.reports.v2 as panels
        import wandb_workspaces.workspaces as workspaces
    except ImportError:
        raise SettingError("This needs the dashboard extra: pip install '.[dashboard]'") from None

    paradox, null, excess = (f"paradox{kind}/{attribute}" for kind in ("", "_null", "_excess"))
    summary = panels.SummaryMetric
    # Settings are chosen on validation, so that is what their plot shows.
    axes: list[Any] = [panels.Config(f"framework/{key}") for key in ("omega", "epsilon", "k")]
    axes += [summary(f"valid/{excess}"), summary("valid/ndcg@10")]

    def bars(*keys: str) -> list[Any]:
        by_method: dict[str, Any] = {
            "groupby": panels.Config("method"),
            "groupby_aggfunc": "mean",
            "groupby_rangefunc": "stderr",
        }
        return [
            panels.BarPlot(title=f"test/{key}", metrics=[f"test/{key}"], **by_method)
            for key in keys
        ]

    sections: dict[str, list[Any]] = {
        "Verdicts": [
            panels.WeavePanelSummaryTable(table_name="verdicts"),
            panels.MediaBrowser(media_keys=["gains"]),
        ],
        "Frameworks": bars("ndcg@10", "full/ndcg@10", excess, "auc"),
        "Popularity": bars("head/recall@20", "tail/recall@20", "coverage@10"),
        "Corrupted histories": bars("noisy/ndcg@10", "stability@10"),
        "Gating": bars("effect", "qini"),
        "Settings": [
            panels.ParallelCoordinatesPlot(
                title="omega, epsilon and k",
                columns=[panels.ParallelCoordinatesPlotColumn(metric=axis) for axis in axes],
            )
        ],
        "Paradox against accuracy": [
            panels.ScatterPlot(title=key, x=summary("test/ndcg@10"), y=summary(f"test/{key}"))
            for key in (excess, f"paradox_p/{attribute}")
        ],
        "Training": [
            panels.LinePlot(x="epoch", y=list(keys))
            for keys in (
                ["train/loss"],
                ["valid/ndcg@10"],
                [f"valid/{paradox}", f"valid/{null}"],
                ["train/kept", "train/hinge_active"],
            )
        ],
    }
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name="ccfexp",
        sections=[
            workspaces.Section(name=name, panels=parts, is_open=True)
            for name, parts in sections.items()
        ],
    )


def main() -> None:
    with short_errors():
        settings = parse_arguments(_Settings, __doc__)
        if cause := obstacle():
            raise RunError(f"Cannot use W&B: {cause}.")
        import wandb

        try:
            where = destination(LoggerSettings(project=settings.project, entity=settings.entity))
            entity = where["entity"] or wandb.Api().default_entity or ""
            workspace = build_workspace(entity, where["project"], settings.attribute).save()
        except SettingError:
            raise
        except Exception as error:
            raise RunError(f"W&B refused the dashboard: {error}") from error
        results.print(workspace.url)


if __name__ == "__main__":
    main()
