import copy
import io
import os
import pickle
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, external_data_helper, helper, numpy_helper
from scipy.special import softmax

from support.onnx_models import (
    ACTIONS,
    OPTIONS,
    expected_logits,
    model_of,
    port,
    saved,
    slopes,
    tiny_model,
    with_metadata,
)
from support.paths import SAMPLES
from tapisserie_env import BatchEnv, InputError
from tapisserie_policies import load_policy
from tapisserie_policies.policy_file import PolicyFile, onnx_scan, policy_metadata
from tapisserie_policies.policy_file import policy as policy_file
from tapisserie_policies.policy_file.runners import CHUNK_ROWS

SAMPLE = SAMPLES / "policy_v1.onnx"


def positions(size, memory=True):
    batch = BatchEnv(size, memory=memory)
    now = batch.reset(seed=0)
    for _ in range(40):
        now = batch.step(batch.sample_actions())
    return now.observation, now.action_mask


def assert_gives_the_formula(policy, memory=True):
    for seen, mask in zip(*positions(8, memory), strict=True):
        probs = policy.probabilities({"observation": seen, "action_mask": mask})
        expected = softmax(np.where(mask, expected_logits(seen[None])[0], -np.inf))
        np.testing.assert_allclose(probs, expected, atol=1e-5)


def test_the_committed_sample_of_format_1_plays():
    policy = load_policy(SAMPLE)
    assert (policy.memory, policy.record) == (True, {"by": "formula"})
    assert_gives_the_formula(policy)


@pytest.mark.parametrize(
    "form",
    [
        {"kind": TensorProto.FLOAT},
        {"kind": TensorProto.INT64},
        {"mask": False},
        {"batch": 1},
        {"batch": None},
        {"memory": False},
    ],
    ids=str,
)
def test_every_accepted_form_of_model_plays_the_same(form, tmp_path):
    policy, memory = load_policy(saved(tiny_model(**form), tmp_path)), form.get("memory", True)
    assert policy.memory is memory
    assert_gives_the_formula(policy, memory)
    seen, masks = positions(5, memory)
    assert masks[np.arange(5), policy.act_batch(seen, masks)].all()


def test_a_batch_of_several_chunks_with_forced_rows_equals_its_rows():
    seen, masks = positions(2 * CHUNK_ROWS + 50)
    masks[::7] = np.eye(ACTIONS, dtype=np.int8)[masks[::7].argmax(1)]
    policy, keys = load_policy(SAMPLE), np.arange(len(seen))
    alone = [policy.act_batch(seen[[row]], masks[[row]], keys[[row]])[0] for row in keys]
    assert policy.act_batch(seen, masks, keys).tolist() == alone
    assert masks[keys, alone].all()


def model_with_a_dear_chance():
    """Its logits come from a branch, and its chance fails on more than two rows."""
    product = helper.make_node("Mul", ["total", "slopes"], ["product"])
    branch = helper.make_graph([product], "branch", [], [port("product", None)])
    nodes = [
        helper.make_node("Clip", ["observation", "", "top"], ["numbers"]),
        helper.make_node("ReduceSum", ["numbers", "axis"], ["total"]),
        helper.make_node("Shape", ["observation"], ["rows"], end=1),
        helper.make_node("Cast", ["rows"], ["has_rows"], to=TensorProto.BOOL),
        helper.make_node("If", ["has_rows"], ["logits"], then_branch=branch, else_branch=branch),
        helper.make_node("Expand", ["halves", "rows"], ["win_chance"]),
    ]
    numbers = {"top": np.float32(999), "axis": np.array([1]), "halves": np.float32([0.5, 0.5])}
    ports = [port("observation", ["batch", None])], [port("logits", None), port("win_chance", None)]
    return model_of(nodes, *ports, numbers | {"slopes": slopes(ACTIONS)})


@pytest.mark.parametrize("order", [list, reversed], ids=["in order", "out of order"])
def test_a_move_runs_all_that_the_logits_need_and_none_of_the_chances(order):
    model, (observations, masks) = model_with_a_dear_chance(), positions(5)
    nodes = copy.deepcopy([*order(model.graph.node)])
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    policy = PolicyFile(model.SerializeToString(), OPTIONS)
    expected = softmax(np.where(masks, expected_logits(observations), -np.inf), axis=1)
    assert policy.probabilities_batch(observations, masks) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(InputError, match="fails to run"):
        policy.win_chance_batch(observations, masks)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_goes_on_alike_without_the_file(clone, tmp_path):
    path, seen = saved(tiny_model(), tmp_path), positions(32)
    policy = load_policy(path, seed=3)
    policy.act_batch(*seen)
    path.unlink()
    assert clone(policy).act_batch(*seen).tolist() == policy.act_batch(*seen).tolist()


def renamed(old, new):
    assert len(old) == len(new)
    return tiny_model().SerializeToString().replace(old, new)


def zipped():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("policy.pth", "")
    return data.getvalue()


def with_slopes(values, declared=ACTIONS):
    model = tiny_model(actions=declared)
    model.graph.initializer[0].CopyFrom(numpy_helper.from_array(values, "slopes"))
    return model


REFUSED = {
    "it is empty": b"",
    "not an ONNX file": b"version https://git-lfs.github.com/spec/v1\n",
    "cut short": tiny_model().SerializeToString()[:900],
    "Stable-Baselines3": zipped(),
    "a pickle": pickle.dumps({}),
    "cannot load it": renamed(b"ReduceSum", b"ReduceAll"),
    "no tapisserie.format": with_metadata(format=None),
    "format 5 is newer": with_metadata(format="5"),
    "no tapisserie.view": with_metadata(format="3"),
    "view of 'compact_v2'": with_metadata(format="3", view="compact_v2"),
    "write format = 4": with_metadata(format="one"),
    "another board": with_metadata(board="0" * 16),
    "observation of 'tapisserie_v9'": with_metadata(observation="tapisserie_v9"),
    "tapisserie.memory must be": with_metadata(memory="maybe"),
    "tapisserie.whole_roll must be": with_metadata(whole_roll="maybe"),
    "observation must have the shape": with_metadata(memory="false"),
    "record, line 1": with_metadata(record="{"),
    "must be a JSON object": with_metadata(record="[]"),
    "record is too long": with_metadata(record=" " * 2**20 + "{}"),
    r"not \[any, 12\]": tiny_model(size=12),
    r"not \[8, ": tiny_model(batch=8),
    "logits must have the shape": tiny_model(actions=10),
    "one of int8, int32": tiny_model(kind=TensorProto.UINT8),
    "inputs must be": renamed(b"action_mask", b"hidden_hand"),
    "no output named logits": renamed(b"logits", b"values"),
    "not finite": with_slopes(slopes(ACTIONS) * np.float32("nan")),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_wrong_file_is_refused_with_the_reason(reason, tmp_path, capfd):
    path = saved(REFUSED[reason], tmp_path)
    with pytest.raises(InputError, match=reason) as refusal:
        load_policy(path)
    assert str(path) in str(refusal.value)
    assert "onnxruntime" not in capfd.readouterr().err


@pytest.mark.parametrize("place", ["initializer", "constant", "branch"])
def test_weights_in_another_file_are_refused_even_where_that_file_exists(
    place, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    model = model_with_outside_weights(tmp_path, place)
    with pytest.raises(InputError, match="another file"):
        load_policy(saved(model, tmp_path))


def test_the_runtime_itself_cannot_read_the_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "tapisserie_policies.policy_file.onnx_model.names_another_file", lambda _: False
    )
    with pytest.raises(InputError, match="cannot load it"):
        load_policy(saved(model_with_outside_weights(tmp_path, "initializer"), tmp_path))


def model_with_outside_weights(folder, place):
    model = tiny_model()
    weights = model.graph.initializer[0]
    (folder / "weights.bin").write_bytes(weights.raw_data)
    external_data_helper.set_external_data(weights, "weights.bin")
    weights.ClearField("raw_data")
    if place != "initializer":
        node = helper.make_node("Constant", [], ["slopes"], value=weights)
        if place == "branch":
            node = helper.make_node("If", [], [], then_branch=helper.make_graph([node], "", [], []))
        model.graph.node.insert(0, node)
        del model.graph.initializer[0]
    return model


def test_what_is_not_a_file_of_a_sane_size_is_refused(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "pipe")
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(policy_file.MAX_BYTES + 1)
    for name, reason in {"pipe": "regular file", "huge": "too large", "no": "cannot read"}.items():
        with pytest.raises(InputError, match=reason):
            load_policy(tmp_path / name)
    monkeypatch.setattr(onnx_scan, "MAX_FIELDS", 10)
    with pytest.raises(InputError, match="graph is too large"):
        load_policy(SAMPLE)


def test_damaged_files_load_or_give_a_value_error():
    chance, whole, refused = random.Random(0), SAMPLE.read_bytes(), 0
    for _ in range(200):
        data = bytearray(whole)
        data[chance.choice([*range(200), *range(-400, 0)])] = chance.randrange(256)
        try:
            PolicyFile(bytes(data), OPTIONS)
        except InputError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize("record", [{"loss": float("nan")}, {"path": Path()}, "text"])
def test_a_record_that_is_not_json_is_refused(record):
    with pytest.raises(InputError, match="training record"):
        policy_metadata(OPTIONS, record=record)


def test_loading_needs_neither_torch_nor_onnx():
    program = (
        "import sys; sys.modules.update(torch=None, onnx=None)\n"
        "from tapisserie_policies import load_policy\n"
        "print(load_policy(sys.argv[1]).record['by'])"
    )
    assert subprocess.check_output([sys.executable, "-c", program, SAMPLE]).strip() == b"formula"


@pytest.mark.parametrize("last", ["Softmax", "LogSoftmax"])
def test_logits_that_are_probabilities_get_a_warning(last, tmp_path, recwarn):
    model = tiny_model()
    model.graph.node[-1].output[0] = "scores"
    model.graph.node.append(helper.make_node(last, ["scores"], ["logits"]))
    load_policy(saved(model, tmp_path))
    assert ["look like probabilities" in str(each.message) for each in recwarn] == [True] * (
        last == "Softmax"
    )
