"""A researcher's own --user-dir, with subclasses and presets."""

import pytest
import torch

import simulwait
from conftest import MODELS
from helpers import CTC, ROOT, TINY, TRAINING, USER_DIR, logged, run, train
from simulwait.networks.checkpoint import read_checkpoint
from simulwait.text.reading import read_lines

MINE = """
import simulwait.user_dir
from fairseq.criterions import register_criterion
from fairseq.models import register_model, register_model_architecture
from simulwait.fairseq_plugin import *

def child(parent, name):
    return type(name, (parent,), {})

register_criterion("my_ctc", CtcWaitConfig)(child(CtcWaitCriterion, "Mine"))
register_criterion("my_rollout", RolloutConfig)(child(RolloutCriterion, "MyRollout"))
register_model("my_lstm", LstmConfig)(child(CtcWaitLstm, "MyLstm"))
register_model("my_waitk", LstmConfig)(child(WaitKLstm, "MyWaitK"))
register_model("my_transformer", TransformerConfig)(child(CtcWaitTransformer, "MyTransformer"))

# These two name no dataclass.
register_criterion("bare_ctc")(child(CtcWaitCriterion, "Bare"))
register_model("bare")(child(CtcWaitLstm, "BareLstm"))
register_model_architecture("bare", "bare_lstm")(lambda args: None)

@register_model_architecture("lstm_ctc_wait", "my_preset")
def my_preset(args):
    for side in "encoder", "decoder":
        setattr(args, f"{side}_embed_dim", getattr(args, f"{side}_embed_dim", 32))
        setattr(args, f"{side}_layers", getattr(args, f"{side}_layers", 1))
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/__init__.py").write_text(MINE)
    return "--user-dir", tmp_path / "mine"


def traces(model, toy):
    return simulwait.load(model).translate(read_lines(toy / "test.en"), checks=False)


@pytest.mark.parametrize(
    ("parent", "flags"),
    [
        ("ctc_wait", "--criterion my_ctc"),
        ("ctc_wait", "--arch my_lstm"),
        ("ctc_wait", "--arch my_preset"),
        ("ctc_wait", "--arch bare_lstm --criterion bare_ctc"),
        ("transformer_ctc_wait", "--arch my_transformer --criterion my_ctc"),
        ("ctc_wait_rollout", "--arch my_lstm --criterion my_rollout"),
        ("waitk", "--arch my_waitk"),
    ],
)
def test_a_subclass_or_a_preset_trains_to_its_parents_weights_and_waits(
    trained, toy, tmp_path, mine, parent, flags
):
    common = MODELS[parent].replace(TINY, "") if "preset" in flags else MODELS[parent]
    train(toy / "data", tmp_path, TRAINING, common, flags, *mine)
    models = tmp_path / "checkpoint_best.pt", trained(parent)
    torch.testing.assert_close(*(read_checkpoint(m)[1]["model"] for m in models), atol=0, rtol=0)
    assert traces(models[0], toy) == traces(models[1], toy)
    if "ctc" in flags:
        stock = toy / "data", *mine, "--task simul_translation --cpu --path", models[0]
        assert run("fairseq-generate", *stock).stdout.count("\nD-") == 20


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--arch my_lstm", "needs --criterion ctc_wait"),
        ("--arch my_waitk --waitk 2 --criterion my_ctc", "needs --arch lstm_ctc_wait"),
        ("--arch my_transformer --criterion my_rollout", "needs --arch lstm_ctc_wait"),
    ],
)
def test_a_combination_that_cannot_work_is_refused(toy, tmp_path, mine, flags, message):
    assert message in train(toy / "data", tmp_path, TRAINING, flags, *mine, ok=False).stderr
    assert not list(tmp_path.glob("*.pt"))


def test_the_examples_own_penalty_is_the_one_that_trains(toy, tmp_path):
    def penalty(folder, *flags):
        fixed = "--pace free --delay-penalty 0.1 --max-update 20"
        output = train(toy / "data", tmp_path / folder, TRAINING, TINY, CTC, fixed, *flags).stdout
        return float(logged(output, "train")[-1]["train_delay_penalty"])

    own = "--user-dir", ROOT / "examples/own_criterion", "--criterion squared_delay"
    assert penalty("lenient", *own, "--free-pieces 99") == 0
    assert 0 < penalty("own", *own) != penalty("stock", "--user-dir", USER_DIR)
    translator = simulwait.load(tmp_path / "own/checkpoint_best.pt")
    assert translator.model.card.pace == "free" and translator.translate(["he runs ."])[0].text
