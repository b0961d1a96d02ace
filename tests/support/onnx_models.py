"""Policy files written with the `onnx` package alone, as another framework would."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from tapisserie_env.core.actions import Actions
from tapisserie_env.layout import observation_layout
from tapisserie_env.options import make_options
from tapisserie_policies.policy_file import policy_metadata
from tapisserie_policies.stored.feature_files import feature_metadata

OPTIONS = make_options()
ACTIONS = Actions(OPTIONS.board.size).size


def expected_logits(observations, actions=ACTIONS):
    return observations.sum(-1, keepdims=True) * slopes(actions)


def slopes(actions):
    return (np.cos(np.arange(actions)) / 500).astype(np.float32)[None]


def tiny_model(
    *, memory=True, kind=TensorProto.INT8, batch="batch", mask=True, size=None, actions=ACTIONS
):
    """Its logits are the observation's sum, times a slope for each action."""
    size = size or observation_layout(memory).itemsize
    inputs = [helper.make_tensor_value_info("observation", kind, [batch, size])]
    if mask:
        inputs.append(helper.make_tensor_value_info("action_mask", kind, [batch, ACTIONS]))
    graph = helper.make_graph(
        [
            helper.make_node("Cast", ["observation"], ["numbers"], to=TensorProto.FLOAT),
            helper.make_node("ReduceSum", ["numbers", "axis"], ["total"]),
            helper.make_node("Mul", ["total", "slopes"], ["logits"]),
        ],
        "tiny",
        inputs,
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [batch, actions])],
        [
            numpy_helper.from_array(slopes(actions), "slopes"),
            numpy_helper.from_array(np.array([1]), "axis"),
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    helper.set_model_props(model, policy_metadata(OPTIONS, memory=memory, record={"by": "formula"}))
    return model


def with_metadata(**changes):
    """A tiny model with `tapisserie.<key>` changed, or removed where the value is None."""
    model = tiny_model()
    entries = policy_metadata(OPTIONS) | {f"tapisserie.{key}": v for key, v in changes.items()}
    helper.set_model_props(model, {key: v for key, v in entries.items() if v is not None})
    return model


def saved(model, folder):
    path = folder / "policy.onnx"
    path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    return path


def port(name, shape, kind=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, kind, shape)


def model_of(nodes, inputs, outputs, constants, metadata=None):
    arrays = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, "tiny", inputs, outputs, arrays)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    helper.set_model_props(model, metadata or policy_metadata(OPTIONS))
    return model


def counting_model(state=("batch", 1), returned="next_state"):
    """Its state counts its decisions. Its logits and its win_chance follow from the count alone."""
    return model_of(
        [
            helper.make_node("Add", ["state", "one"], [returned]),
            helper.make_node("Mul", ["state", "actions"], ["angles"]),
            helper.make_node("Cos", ["angles"], ["waves"]),
            helper.make_node("Mul", ["waves", "ten"], ["logits"]),
            helper.make_node("Div", ["one", returned], ["win_chance"]),
        ],
        [port("observation", ["batch", None]), port("state", state)],
        [port("logits", None), port(returned, None), port("win_chance", None)],
        {
            "one": np.float32([1]),
            "ten": np.float32([10]),
            "actions": np.arange(ACTIONS, dtype=np.float32)[None],
        },
    )


def features_model(inputs=(), candidates="candidates"):
    """A candidate's score is the number of its action."""
    return model_of(
        [helper.make_node("Cast", ["actions"], ["scores"], to=TensorProto.FLOAT)],
        [port("actions", [candidates], TensorProto.INT32), *inputs],
        [port("scores", [candidates])],
        {},
        feature_metadata("features_v1", None),
    )
