import pytest
import torch

from gistmill.network.backbones.layers import Linear


@pytest.mark.parametrize("is_frozen", [True, False])
def test_linear_matches_pytorch_in_decoding(is_frozen):
    layer, inputs = Linear(8, 4).requires_grad_(not is_frozen), torch.randn(2, 3, 8)
    with torch.no_grad():
        assert torch.allclose(layer(inputs), torch.nn.Linear.forward(layer, inputs), atol=1e-5)


@pytest.mark.parametrize("is_frozen", [True, False])
def test_linear_matches_pytorch_under_autocast(is_frozen):
    layer, inputs = Linear(8, 4).requires_grad_(not is_frozen), torch.randn(2, 3, 8)
    for _ in range(2):
        with torch.autocast("cpu", torch.bfloat16):
            assert torch.equal(layer(inputs), torch.nn.Linear.forward(layer, inputs))
        if not is_frozen:
            layer.weight.data += 1
