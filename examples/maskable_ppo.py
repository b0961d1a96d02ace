"""sb3-contrib's MaskablePPO, as it comes, on a named task against one opponent.

python examples/maskable_ppo.py [DECISIONS] [--task mini] [--opponent novice] [--policy graph] ...
"""

import argparse

import torch
from pytorch_optimizer import SOAP
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

from tapisserie_training.experiment import Experiment
from tapisserie_training.sb3 import GraphPolicy
from tapisserie_training.vec_env import TapisserieVecEnv

STOCK = {"net_arch": [128, 128], "activation_fn": torch.nn.ReLU}
OURS = {"optimizer_class": SOAP, "optimizer_kwargs": {"betas": (0.9, 0.99), "weight_decay": 0}}


class Curve(BaseCallback):
    """Logs the share of the latest training games that were won, for `tapisserie plot`."""

    def __init__(self, run: Experiment) -> None:
        super().__init__()
        self.run = run

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        wins = self.model.ep_success_buffer
        measures = {"rollout/success_rate": sum(wins) / len(wins)} if wins else {}
        self.run.log(self.num_timesteps, measures)


def main() -> None:
    parser = argparse.ArgumentParser(description="MaskablePPO on a named task")
    parser.add_argument("decisions", nargs="?", type=int, default=1_000_000)
    parser.add_argument("--task", default="mini")
    parser.add_argument("--opponent", default="novice")
    parser.add_argument("--policy", choices=("stock", "graph"), default="stock")
    parser.add_argument("--hops", type=int, default=3, help="of the graph policy")
    parser.add_argument("--observation", default="compact")
    parser.add_argument("--reward", default="progress")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default="runs/maskable_ppo")
    settings = vars(given := parser.parse_args()).copy()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # tiny probabilities are slow otherwise
    torch.distributions.Distribution.set_default_validate_args(False)  # it can fail on rounding

    game = {"task": given.task, "observation": given.observation, "reward": given.reward}
    env = TapisserieVecEnv(256, opponents=given.opponent, **game)
    is_stock = given.policy == "stock"
    model = MaskablePPO(
        "MultiInputPolicy" if is_stock else GraphPolicy,
        env,
        policy_kwargs=STOCK if is_stock else OURS | {"hops": given.hops},
        learning_rate=lambda left: 2e-3 * max(left, 0),
        n_steps=32,
        batch_size=1024,
        n_epochs=2 if is_stock else 1,
        gae_lambda=0.9,
        ent_coef=0.01,
        seed=given.seed,
    )
    env.seed(2**63 + 256 * given.seed)  # far from the games of any rating
    run = Experiment(settings.pop("out"), model, settings, **game)
    model.learn(given.decisions, callback=Curve(run), progress_bar=True)
    print("Wrote", run.finish(sharpness=3))


if __name__ == "__main__":
    main()
