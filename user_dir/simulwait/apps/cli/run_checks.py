"""Finds a recipe's misspelt flags before hours are spent on the jobs that precede them."""

import argparse
from types import ModuleType
from typing import NoReturn

from simulwait.apps.cli import prepare, translate
from simulwait.core.errors import InputError
from simulwait.experiment.recipe import Recipe
from simulwait.text.reading import at
from simulwait.training.plugin.arguments import check_training_arguments


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def _check(command: ModuleType, words: list[str]) -> None:
    parser = _Parser(add_help=False)
    command.add_arguments(parser)
    parser.parse_args(words)


def check_flags(recipe: Recipe, rows: list[str]) -> None:
    required = ["-s", "a", "-t", "b", "--train", "c", "--valid", "d", "--out", "e"]
    for model in recipe.models.values():
        own = [row for row in model.rows if row.name in rows]
        if own and not model.pretrained:
            with at(f"model {model.name}: prepare"):
                _check(prepare, [*required, *recipe.prepare, *model.prepare])
            with at(f"model {model.name}: fairseq-train"):
                check_training_arguments(model.flags)
        for row in own:
            with at(f"row {row.name}: translate"):
                _check(translate, row.flags)
