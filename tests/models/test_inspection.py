"""One sentence's lattice, in Python and as a picture."""

import numpy
import pytest

from helpers import random_translator, refusal, simulwait
from simulwait import InputError

GATED = ["ctc_wait", "ctc_wait_free", "transformer_ctc_wait", "transformer_ctc_wait_free"]


@pytest.mark.parametrize("lag", [None, 2])
@pytest.mark.parametrize("system", GATED)
def test_the_path_is_the_translations_and_it_writes_only_where_the_gate_lets_it(system, lag):
    for seed in range(3):
        translator, text = random_translator(system, seed), "a b c d e f"
        (trace,) = translator.translate([text], split=False, checks=False, lag=lag)
        lattice = translator.inspect(text, lag=lag).translation
        assert lattice.target == [*trace.pieces, "</s>"] and lattice.source[-1] == "</s>"
        assert [min(i + 1, 6) for i in lattice.path[:-1]] == trace.piece_delays
        assert lattice.wait.shape == (len(lattice.target), 7)
        assert all(lattice.wait[j, i] <= 0.5 for j, i in enumerate(lattice.path))


@pytest.mark.parametrize("system", GATED)
def test_each_piece_of_a_reference_is_written_once_and_the_end_at_the_end(system):
    posterior = random_translator(system).inspect("a b c d", "f e d").reference.posterior
    numpy.testing.assert_allclose(posterior.sum(axis=1), 1, atol=1e-6)
    assert posterior.shape == (4, 5) and posterior[-1, -1] == pytest.approx(1)
    assert posterior[1, 0] > 0 if "free" in system else posterior[1, 0] == 0


@pytest.mark.parametrize(
    ("system", "text", "lag", "message"),
    [
        ("waitk", "a", None, "ctc_wait"),
        ("ctc_wait_rollout", "a", None, "ctc_wait"),
        ("ctc_wait", " ", None, "from 1 to 200"),
        ("ctc_wait", "a " * 201, None, "from 1 to 200"),
        ("ctc_wait", "a", 0, "at least 1"),
    ],
)
def test_what_has_no_lattice_is_refused(system, text, lag, message):
    with pytest.raises(InputError, match=message):
        random_translator(system).inspect(text, lag=lag)


def test_the_command_draws_both_panels_with_the_text_as_text(trained, tmp_path):
    flags = (
        "--model",
        trained("ctc_wait"),
        "--source",
        tmp_path.with_name("<b>$x$"),
        "--reference 彼",
    )
    simulwait("inspect", *flags, "--out", tmp_path / "a.svg")
    picture = (tmp_path / "a.svg").read_text("utf-8")
    assert "posterior" in picture and "p(&lt;wait&gt;)" in picture and "<b>" not in picture
    assert "must end in .svg" in refusal("inspect", *flags, "--out", tmp_path / "a.png")
