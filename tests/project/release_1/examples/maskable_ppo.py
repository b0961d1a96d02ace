"""Stock MaskablePPO against `random`. Usage: python examples/maskable_ppo.py [DECISIONS]"""

import sys

from sb3_contrib import MaskablePPO
from torch import Tensor, nn

from tapisserie_training.export import export_policy
from tapisserie_training.vec_env import TapisserieVecEnv

game = {"players": 2, "episodes": 3}  # a short game, since the stock network learns slowly
env = TapisserieVecEnv(64, opponents="random", reward="episodes", **game)
model = MaskablePPO("MultiInputPolicy", env, n_steps=64, batch_size=256, n_epochs=2, seed=0)
model.learn(int(sys.argv[1]) if sys.argv[1:] else 300_000, progress_bar=True)


class Logits(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.policy = model.policy

    def forward(self, observation: Tensor, action_mask: Tensor) -> Tensor:
        inputs = {"observation": observation, "action_mask": action_mask}
        seen = self.policy.extract_features(inputs)
        return self.policy.action_net(self.policy.mlp_extractor.forward_actor(seen))


print("Wrote", export_policy(Logits(), "maskable_ppo.onnx", record={"by": "MaskablePPO"}, **game))
