from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from support.networks import Recurrent
from tapisserie_env import BatchEnv, InputError
from tapisserie_env.options import make_options
from tapisserie_policies import load_policy
from tapisserie_training.export import export_policy
from tapisserie_training.modules import NetworkPolicy, sharpen


class Sparse(nn.Module):
    """Scores only the legal actions, so that its shapes depend on its input."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.read, self.action = nn.Linear(12, 4), nn.Embedding(372, 4)
        self.dropout, self.frozen = nn.Dropout(), nn.Dropout().eval()

    def forward(self, seen, legal):
        row, action = legal.nonzero().unbind(1)
        scores = (self.dropout(self.read(seen[:, :12] / 8))[row] * self.action(action)).sum(1)
        return torch.full(legal.shape, -1e8).index_put((row, action), scores)


class Formula(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, observation, action_mask):
        return self.function(action_mask.float())


def test_an_export_is_one_quiet_file_with_the_modules_probabilities(tmp_path, capfd):
    module = Sparse()
    path = export_policy(module, tmp_path / "new" / "p.onnx", memory=False, record={"steps": 3})
    assert capfd.readouterr().out == ""
    assert list(path.parent.iterdir()) == [path]
    assert (module.training, module.dropout.training, module.frozen.training) == (True, True, False)
    for local in (Path(__file__).name, Path(torch.__file__).parent):
        assert str(local).encode() not in path.read_bytes()

    policy, now = load_policy(path), BatchEnv(3, memory=False).reset(seed=99)
    assert (policy.memory, policy.record) == (False, {"steps": 3})
    logits = module.eval()(torch.tensor(now.observation), torch.tensor(now.action_mask))
    for seen, mask, row in zip(now.observation, now.action_mask, logits.detach(), strict=True):
        probs = policy.probabilities({"observation": seen, "action_mask": mask})
        np.testing.assert_allclose(probs, row.softmax(0), atol=1e-5)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda mask: mask[:, :5], "logits of shape"),
        (lambda mask: (mask, mask), "not tuple"),
        (lambda mask: mask / 0, "not finite"),
        (lambda mask: mask.cumsum(0), "probabilities differ"),
    ],
)
def test_a_wrong_module_leaves_the_old_file(function, reason, tmp_path):
    path = tmp_path / "p.onnx"
    path.write_bytes(b"old")
    with pytest.raises(InputError, match=reason):
        export_policy(Formula(function), path)
    assert path.read_bytes() == b"old"


class WithAPair(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.lstm, self.head = nn.LSTM(12, 3, batch_first=True), nn.Linear(3, 372)

    def initial_state(self):
        return torch.zeros(3), torch.ones(3)

    def forward(self, seen, legal, state):
        read, after = self.lstm(seen[:, None, :12] / 8, tuple(part[None] for part in state))
        return self.head(read[:, 0]), tuple(part[0] for part in after)


class WithACell(WithAPair):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTMCell(12, 3)

    def forward(self, seen, legal, state):
        after = self.lstm(seen[:, :12] / 8, state)
        return self.head(after[0]), after


def test_a_sharpened_module_keeps_its_state_and_a_wrong_pair_is_refused():
    module, step = WithAPair(), BatchEnv(2).reset(seed=0)
    given, policy = (
        (step.observation, step.action_mask, np.ones((2, 6), np.float32)),
        NetworkPolicy(module, make_options()),
    )
    plain = policy.predict(*given)
    sharpen(module, 3)
    np.testing.assert_allclose(policy.predict(*given).logits, 3 * plain.logits, rtol=1e-6)
    np.testing.assert_equal(policy.predict(*given).state, plain.state)
    module.register_forward_hook(lambda _, __, found: (found[0], found[1][0]))
    with pytest.raises(InputError, match="state of tensors with shapes"):
        policy.predict(*given)


@pytest.mark.parametrize(
    "kind", [Recurrent, WithACell, pytest.param(WithAPair, marks=pytest.mark.slow)]
)
def test_a_state_is_exported_with_its_first_value(kind, tmp_path):
    module = kind()
    policy = load_policy(export_policy(module, tmp_path / "p.onnx", players=2))
    twin, batch = NetworkPolicy(module, policy.options), BatchEnv(4)
    step, states = batch.reset(seed=0), [np.stack(4 * [p.initial_state()]) for p in (policy, twin)]
    for _ in range(5):
        seen = step.observation, step.action_mask
        ours, theirs = (
            p.probabilities_batch(*seen, s) for p, s in zip((policy, twin), states, strict=True)
        )
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
        states = [
            p.act_batch(*seen, state=s)[1] for p, s in zip((policy, twin), states, strict=True)
        ]
        step = batch.step(batch.sample_actions())
    assert (states[0] != 0).all()
