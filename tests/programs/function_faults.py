"""Faults as source edits of functions_solution.py, each with its expected diagnosis."""

from pathlib import Path
from typing import NamedTuple

SOLUTION = Path(__file__).with_name("functions_solution.py").read_text()


class CodeFault(NamedTuple):
    part: str
    old: str
    new: str
    result: str  # the name of the first incorrect result
    name: str = ""
    formula: str = ""


BIAS_SUM, RELU_GRADIENT = "dout, dout.sum(axis=0)", "return dout * (cache > 0)"
MASK = ">= p).astype(x.dtype) / (1 - p)"
SOFTMAX = "softmax-cross-entropy"
FAULTS = [
    CodeFault("affine", BIAS_SUM, "dout, dout.sum(axis=1)", "bias_gradient", "wrong-axis",
              "output_gradient.sum(axis=1)"),
    CodeFault("affine", BIAS_SUM, "dout, dout.sum()", "bias_gradient", "all-axes",
              "output_gradient.sum()"),
    CodeFault("affine", BIAS_SUM, "dout, dout.mean(0)", "bias_gradient", "",
              "output_gradient.sum(axis=0)/B"),
    CodeFault("affine", BIAS_SUM, "dout, dout.sum(0)[:, None]", "bias_gradient", "wrong-shape"),
    CodeFault("affine", "dout @ w.T", "dout @ w", "input_gradient", "missing-transpose",
              "output_gradient @ weights.T"),
    CodeFault("affine", "x.T @ dout", "dout.T @ x", "weight_gradient", "missing-transpose",
              "inputs.T @ output_gradient"),
    CodeFault("affine", "x @ w + b", "x @ w", "output", "", "inputs @ weights.T"),
    CodeFault("relu", RELU_GRADIENT, "return dout", "input_gradient", "", "output_gradient"),
    CodeFault("relu", RELU_GRADIENT, "dout[cache <= 0] = 0; return dout", "input_gradient",
              "input-changed-in-place"),
    CodeFault("relu", RELU_GRADIENT, "return dout * (cache > 0) * cache", "input_gradient", "",
              "output_gradient*output"),
    CodeFault("relu", "np.maximum(x, 0)", "np.clip(x, 0, 6)", "output", "", "clip(inputs, 0, 6)"),
    CodeFault(SOFTMAX, ".mean(), dx", ".sum(), dx", "loss", "",
              "−(targets*log(softmax(inputs, axis=1))).sum()"),
    CodeFault(SOFTMAX, "dx / len(x)", "dx / len(x) ** 2", "input_gradient", "",
              "(softmax(inputs, axis=1) - targets)/B²"),
    CodeFault(SOFTMAX, "shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))",
              "x - np.log(np.exp(x).sum())", "loss", "softmax-over-batch",
              "−(targets*log(softmax(inputs, axis=None))).sum()/B"),
    CodeFault("dropout", ">= p", "< p", "output", "keep-probability"),
    CodeFault("dropout", "rand(", "randn(", "output", "drop-rate"),
    CodeFault("dropout", "rand(*x.shape)", "rand(x.shape[1])", "output", "shared-mask"),
    CodeFault("dropout", "dout * cache", "dout * np.random.permutation(cache.T).T",
              "input_gradient", "different-mask"),
    CodeFault("dropout", " / (1 - p)", "", "output", "dropout-unscaled", "inputs*mask"),
    CodeFault("dropout", "dout * cache", "dout", "input_gradient", "no-backward-mask",
              "output_gradient"),
    CodeFault("batch-norm", "np.sqrt(x.var(axis=0) + eps)", "np.sqrt(x.var(axis=0))", "output", "",
              "beta + gamma*(inputs - inputs.mean(axis=0, keepdims=True))"
              "/sqrt(inputs.var(axis=0, keepdims=True))"),
    CodeFault("batch-norm", " - x_hat * dgamma", "", "input_gradient", "",
              "g/std − g.mean(axis=0, keepdims=True)/std"),
    CodeFault("convolution", "dx[window] += np", "dx[window] = np", "input_gradient", "",
              'scatter_assign(einsum("noij,ocrs->ncijrs", output_gradient, weights))'),
    CodeFault("convolution", "(0, 2, 3))", "(2, 3))", "bias_gradient", "wrong-axis",
              "output_gradient.sum(axis=(2, 3))"),
    CodeFault("convolution", "pad : x.shape[2] - pad", "pad:-pad", "input_gradient", "wrong-shape"),
    CodeFault("max-pool", "dx[window] += (", "dx[window] = (", "input_gradient", "",
              "scatter_assign(is_maximum*output_gradient[..., None, None])"),
    CodeFault("rnn", "h[t].T", "h[t + 1].T", "hidden_weight_gradient", "",
              'einsum("nti,ntj->ij", delta, output)'),
    CodeFault("rnn", "h[-1] @ wh", "h[-1] @ wh.T", "output", "missing-transpose",
              "recur(inputs @ input_weights.T + biases, initial_state, hidden_weights)"),
    CodeFault("sgd", 'config["v"] = config["momentum"]', 'config["v"] = 0', "weights",
              "momentum-ignored", "−rate·g"),
    CodeFault("adam", 'v_hat) + config["epsilon"]', 'v_hat + config["epsilon"])', "weights",
              "epsilon-inside-root", "−rate·m/(1 - beta1**t)/sqrt(v/(1 - beta2**t) + epsilon)"),
    CodeFault("adam", "w -= c", "w += c", "weights", "",
              "rate·m/(1 - beta1**t)/(sqrt(v/(1 - beta2**t)) + epsilon)"),
    CodeFault("relu", "np.maximum(x, 0)", "np.vectorize(lambda net: max(0, net))(x)", "output"),
    CodeFault("convolution", "pad : x.shape[2] - pad", "pad > 0 : x.shape[2] - pad",
              "input_gradient", "wrong-shape"),
    CodeFault("dropout", MASK, ">= 0).astype(x.dtype)", "output", "drop-rate", "inputs*mask"),
    CodeFault("dropout", MASK, "< p).astype(x.dtype) / p", "output", "keep-probability",
              "inputs*mask/drop_probability"),
]  # fmt: skip


def inject_faults(*faults):
    source = SOLUTION
    for fault in faults:
        assert source.count(fault.old) == 1, fault
        source = source.replace(fault.old, fault.new)
    return source
