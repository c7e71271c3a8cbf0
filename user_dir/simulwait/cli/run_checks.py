"""Finds a recipe's misspelt flags before hours are spent on the jobs that precede them."""

from types import ModuleType

from simulwait.cli import learn, prepare, translate
from simulwait.cli.options import StrictParser
from simulwait.experiment.recipe import Recipe
from simulwait.fairseq_plugin.config import check_training_arguments
from simulwait.text.reading import at


def _check(command: ModuleType, words: list[str]) -> None:
    parser = StrictParser(add_help=False)
    command.add_arguments(parser)
    parser.parse_args(words)


def check_flags(recipe: Recipe, rows: list[str]) -> None:
    """Parses the flags of the chosen rows, and refuses the first that is wrong."""
    required = ["-s", "a", "-t", "b", "--train", "c", "--valid", "d", "--out", "e"]
    for model in recipe.models.values():
        own = [row for row in model.rows if row.name in rows]
        if own and not model.pretrained:
            with at(f"model {model.name}: prepare"):
                _check(prepare, [*required, *recipe.prepare, *model.prepare])
            with at(f"model {model.name}: fairseq-train"):
                check_training_arguments(model.flags)
        if own and model.learns_from:
            with at(f"model {model.name}: learn"):
                _check(learn, ["--text", "a", "--out", "b", *model.flags])
        for row in own:
            with at(f"row {row.name}: translate"):
                _check(translate, row.flags)
