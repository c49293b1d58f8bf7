"""What an ONNX graph is fed, and where its weights may lie."""

import numpy as np
import pytest

import crib_agents
from crib_env import CribError

onnx = pytest.importorskip("onnx")
WEIGHTS = np.random.default_rng(0).normal(size=(395, 28)).astype(np.float32)


def linear(path, second=None, kind=onnx.TensorProto.FLOAT, **external):
    port, node = onnx.helper.make_tensor_value_info, onnx.helper.make_node
    inputs = [port("seen", onnx.TensorProto.FLOAT, ["batch", 395])]
    inputs += [port(second, kind, ["batch", 28])] if second else []
    scores = port("scores", onnx.TensorProto.FLOAT, ["batch", 28])
    nodes = [node("MatMul", ["seen", "weights"], ["scores"])]
    weights = [onnx.numpy_helper.from_array(WEIGHTS, "weights")]
    graph = onnx.helper.make_graph(nodes, "linear", inputs, [scores], weights)
    versions = {"ir_version": 9, "opset_imports": [onnx.helper.make_opsetid("", 17)]}
    model = onnx.helper.make_model(graph, **versions)
    onnx.save(model, path, save_as_external_data=bool(external), **external)
    return path


def assert_plays_by_the_weights(spec):
    original = crib_agents.from_policy(lambda seen, masks: seen @ WEIGHTS)
    ours, theirs = (crib_agents.collect(each, games=2).actions for each in (spec, original))
    assert np.array_equal(ours, theirs)


@pytest.mark.parametrize("location", ["model.onnx_data", "weights.bin", "w" * 130, None])
def test_the_weights_may_be_in_any_file_that_the_graph_names_beside_it(location, tmp_path):
    external = {"location": location} if location else {"all_tensors_to_one_file": False}
    path = linear(tmp_path / "model.onnx", **external)
    assert len(list(tmp_path.iterdir())) == 2
    assert_plays_by_the_weights(path.rename(tmp_path / "renamed.onnx"))


def test_no_file_outside_the_graphs_folder_is_read(tmp_path):
    graph = linear(tmp_path / "model.onnx", location="xxxweights").read_bytes()
    (tmp_path / "xxxweights").rename(tmp_path / "weights")
    (inner := tmp_path / "inner").mkdir()
    (inner / "model.onnx").write_bytes(graph.replace(b"xxxweights", b"../weights"))
    with pytest.raises(CribError, match="lacks a file of weights"):
        crib_agents.load(inner / "model.onnx")


def test_a_second_input_gets_the_masks_only_if_it_is_known_to_be_for_them(tmp_path):
    with pytest.raises(CribError, match=r"'hidden', may be the masks or a memory.*from_policy"):
        crib_agents.load(path := linear(tmp_path / "model.onnx", "hidden"))
    assert_plays_by_the_weights(f"{path}?masks=1")
    assert_plays_by_the_weights(linear(path, "action_Mask"))
    assert_plays_by_the_weights(linear(path, "legal", onnx.TensorProto.BOOL))
