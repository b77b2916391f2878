"""The paper's comparison of five pre-training arms, in miniature, on the bundled sample."""

from causalbert.launch.settings import DemoSettings
from causalbert.launch.study.recipe_file import shipped_recipes
from causalbert.launch.study.reporting import StudyReport
from causalbert.launch.study.running import run_study
from causalbert.launch.study.settings import StudySettings


def run_demo(settings: DemoSettings) -> StudyReport:
    """`causalbert study demo`, which here needs no launcher and never asks before it trains again."""
    given = settings.model_dump(exclude_defaults=True)
    report = run_study(StudySettings(recipe=str(shipped_recipes()["demo"]), in_process=True, overwrite=True, **given))
    assert isinstance(report, StudyReport)
    return report
