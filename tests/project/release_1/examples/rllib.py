"""Self-play with RLlib's PPO on the AEC environment, with action masks.

Usage: python examples/rllib.py [ITERATIONS]

RLlib pins its own Gymnasium, so give it an environment of its own:
pip install . -r examples/requirements-rllib.txt
"""

import sys
from typing import Any

from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune.registry import register_env
from torch import Tensor, nn

from tapisserie_env import tapisserie_v0
from tapisserie_env.options import make_options
from tapisserie_training.export import export_policy
from tapisserie_training.network import Scorer
from tapisserie_training.workers import task_runner

GAME = {"players": 2, "episodes": 3}


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """The scorer gives illegal actions a very low logit, so RLlib never samples one."""

    def setup(self) -> None:
        self.scorer = Scorer(make_options(**GAME), width=32)
        self.value = nn.Linear(self.scorer.summary_size, 1)

    def _forward(self, batch: dict[str, Any], **keywords: Any) -> dict[str, Tensor]:
        seen = batch[Columns.OBS]
        logits, summary = self.scorer.judge(seen["observation"], seen["action_mask"])
        return {Columns.ACTION_DIST_INPUTS: logits, Columns.EMBEDDINGS: summary}

    def compute_values(self, batch: dict[str, Any], embeddings: Tensor | None = None) -> Tensor:
        summary = self._forward(batch)[Columns.EMBEDDINGS] if embeddings is None else embeddings
        return self.value(summary)[:, 0]


def train(iterations: int) -> nn.Module:
    register_env(
        "tapisserie", lambda _: PettingZooEnv(tapisserie_v0.env(reward="episodes", **GAME))
    )
    algorithm = (
        PPOConfig()
        .environment("tapisserie", disable_env_checking=True)  # RLlib's check ignores masks
        .env_runners(num_env_runners=0, batch_mode="complete_episodes")
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(train_batch_size_per_learner=2048, minibatch_size=256, num_epochs=2)
        .training(lr=3e-3, lambda_=0.85, entropy_coeff=0.01)
        .debugging(seed=0)
        .build_algo()
    )
    for iteration in range(iterations):
        length = algorithm.train()["env_runners"]["episode_len_mean"]
        print(f"iteration {iteration}: a game takes {length:.0f} decisions")
    scorer = algorithm.get_module("shared").scorer
    algorithm.stop()
    return scorer


if __name__ == "__main__":
    iterations = int(sys.argv[1]) if sys.argv[1:] else 20
    with task_runner("local"):  # Ray on 127.0.0.1, with no dashboard and no usage statistics
        scorer = train(iterations)
    record = {"by": "RLlib PPO", "iterations": iterations}
    print("Wrote", export_policy(scorer, "rllib.onnx", record=record, **GAME))
