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
from tapisserie_training.export import export_policy
from tapisserie_training.workers import task_runner


class Actor(nn.Sequential):
    reads = "compact"

    def forward(self, observation: Tensor, action_mask: Tensor) -> Tensor:
        """An illegal action gets a very low logit, so RLlib never samples one."""
        return super().forward(observation).masked_fill(action_mask == 0, -1e8)


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self) -> None:
        (size,) = self.observation_space["observation"].shape
        self.actor = Actor(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, self.action_space.n))
        self.critic = nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, 1))

    def _forward(self, batch: dict[str, Any], **keywords: Any) -> dict[str, Tensor]:
        return {Columns.ACTION_DIST_INPUTS: self.actor(**batch[Columns.OBS])}

    def compute_values(self, batch: dict[str, Any], embeddings: Tensor | None = None) -> Tensor:
        return self.critic(batch[Columns.OBS]["observation"])[:, 0]


def train(iterations: int) -> Actor:
    register_env("tapisserie", lambda _: PettingZooEnv(tapisserie_v0.env(task="mini")))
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
    actor = algorithm.get_module("shared").actor
    algorithm.stop()
    return actor


if __name__ == "__main__":
    iterations = int(sys.argv[1]) if sys.argv[1:] else 20
    with task_runner("local"):  # Ray on 127.0.0.1, with no dashboard and no usage statistics
        actor = train(iterations)
    record = {"by": "RLlib PPO", "iterations": iterations}
    print("Wrote", export_policy(actor, "rllib.onnx", record=record, task="mini"))
