"""Each form of a variant is identified. `FormTrainer` shares no code with student_net.py."""

import numpy as np
import pytest
from oracle_helpers import check_student, check_without_wide_probes
from student_bugs import ADAM_FORMS

from neurosim.oracle import probe_tests
from neurosim.variants import CATALOGUE, FORMS

FUNCTIONS = {
    "logistic": lambda z: (1 + np.tanh(z / 2)) / 2,
    "tanh": np.tanh,
    "linear": lambda z: z,
    "softmax": lambda z: np.exp(z) / np.exp(z).sum(),
    "sign": lambda z: np.where(z > 0, 1.0, -1.0),
    "step": lambda z: np.where(z > 0, 1.0, 0.0),
}
LOSS_SCALES = {"sum of squares": lambda count: 2, "half mean square": lambda count: 1 / count}


class FormTrainer:
    """Backpropagation on matrices whose last column is the bias, with at most one deviation."""

    def __init__(self, probe, form):
        self.probe, self.form = probe, form
        self.weights = list(map(np.column_stack, zip(probe.weights, probe.biases, strict=True)))
        self.errors, self.deltas, self.gradients, self.steps = ([0, 0] for _ in range(4))

    def compute_derivative(self, k, z, o):
        name = self.probe.activations[k]
        if self.form == "logistic derivative for tanh" and name == "tanh":
            name = "logistic"
        if self.form == "clip logistic only" and name == "logistic":
            o = o.clip(0.01, 0.99)
        if self.form == "derivative of scaled net":
            o = z
        return self.probe.betas[k] * {"logistic": o * (1 - o), "tanh": 1 - o**2}.get(name, 1)

    def compute_output_delta(self, z, o, y):
        name, beta = self.probe.activations[-1], self.probe.betas[-1]
        if name in ("sign", "step"):
            return y - o if self.form.startswith("y - o") else np.sign(y - o)
        if name != "softmax" and self.form in LOSS_SCALES:
            return self.compute_derivative(-1, z, o) * (y - o) * LOSS_SCALES[self.form](len(y))
        if name == "logistic" and self.form == "binary cross-entropy":
            return y - o
        if name == "softmax":
            return beta * (y * (1 - o) if self.form == "diagonal" else y - o)
        factor = 1 if self.form == "error without beta" else self.compute_derivative(-1, z, o)
        return factor * (y - o) * (2 if self.form == "y - o, and no half" else 1)

    def get_backward_matrix(self):
        v = self.weights[1][:, :-1]
        if self.form == "padded array":
            return np.pad(self.weights[1], (0, 9))[: v.shape[1], : len(v)]
        return v.reshape(v.T.shape) if self.form == "reshape" else v.T

    def propagate_sample(self, x, y):
        form, probe, signals, zs = self.form, self.probe, [np.append(x, 1)], []
        for w, name, beta in zip(self.weights, probe.activations, probe.betas, strict=True):
            zs.append(beta * (w @ signals[-1]))
            signals.append(np.append(FUNCTIONS[name](zs[-1]), 1))
        output_index, deltas = len(zs) - 1, self.deltas
        delta = self.compute_output_delta(zs[-1], signals[-1][:-1], y)
        deltas[output_index] = delta + deltas[output_index] * (form == "every delta +=")
        if output_index:
            errors = self.get_backward_matrix() @ deltas[1] + self.errors[0] * (form == "errors +=")
            delta = self.compute_derivative(0, zs[0], signals[1][:-1]) * errors
            deltas[0], self.errors[0] = delta + deltas[0] * form.endswith("delta +="), errors
        for k in range(output_index + 1):
            self.gradients[k] = self.gradients[k] + np.outer(deltas[k], signals[k])

    def update_weights(self, inputs, targets):
        form, probe = self.form, self.probe
        if form != "batch sums kept" or len(inputs) == 1:
            self.gradients = [0, 0]
        for x, y in zip(inputs, targets, strict=True):
            self.propagate_sample(x, y)
        rate = {"-=": -probe.rate, "twice": probe.rate**2}.get(form, probe.rate)
        damping = 1 - probe.momentum if form == "damped gradient" else 1
        for k, w in enumerate(self.weights):
            decay = probe.decay * w * (np.arange(w.shape[1]) < w.shape[1] - 1)
            self.steps[k] = (
                rate * (damping * self.gradients[k] - decay) + probe.momentum * self.steps[k]
            )
            w += self.steps[k]
        return [w[:, :-1] for w in self.weights], [w[:, -1] for w in self.weights]


def create_training_function(form=""):
    def train(probe):
        program = FormTrainer(probe, form)
        return (program.update_weights(*batch) for batch in probe.updates)

    return train


CASES_BY_FORM = {
    "Factor2ExceptPerceptron": ("sum of squares", {"features": "perceptron"}),
    "Factor2OfSquaredError": ("sum of squares", {"output": "linear,softmax"}),
    "MeanExceptPerceptron": ("half mean square", {"features": "perceptron"}),
    "MeanExceptSoftmax": ("half mean square", {"output": "softmax,linear"}),
    "CrossEntropyOfLogistic": ("binary cross-entropy", {"output": "logistic,tanh"}),
    "ErrorAsPerceptronDelta": ("y - o, and no half", {"features": "perceptron"}),
    "PerceptronOnlyDoubling": ("y - o", {"features": "perceptron"}),
    "CrossEntropyWithoutBeta": ("error without beta", {"features": "beta"}),
    "LogisticOnlyClipping": ("clip logistic only", {"hidden": "logistic,tanh"}),
    "UndampedDecay": ("damped gradient", {"features": "momentum,decay"}),
    "ExceptLinear": ("logistic derivative for tanh", {"hidden": "tanh", "output": "linear"}),
    "OnScaledNet": ("derivative of scaled net", {"features": "beta"}),
    "DiagonalOfCrossEntropy": ("diagonal", {"output": "softmax"}),
    "InFlatArray": ("reshape", {}),
    "InPaddedArray": ("padded array", {}),
    "StaleErrorSum": ("errors +=", {}),
    "StaleProduct": ("hidden delta +=", {}),
    "StaleEverywhere": ("every delta +=", {}),
    "WholeStepUphill": ("-=", {"features": "decay"}),
    "WholeStepTwice": ("twice", {"features": "decay"}),
    "BatchOnlyStaleGradient": ("batch sums kept", {"features": "batch"}),
}

test_correct_form_passes_each_probe = probe_tests(
    create_training_function(),
    hidden="logistic,tanh",
    output="logistic,linear,softmax",
    features="batch,momentum,decay,beta,perceptron",
)


@pytest.mark.parametrize("key", [key for key in FORMS if "/" in key])
def test_each_form_is_identified_and_described(key):
    id, name = key.split("/")
    if name in ADAM_FORMS:
        report = check_student([ADAM_FORMS[name]], optimizer="adam", layers="2-2-1")
    else:
        form, options = CASES_BY_FORM[name]
        report = check_without_wide_probes(create_training_function(form), **options)
    assert (report.explanation, report.remarks) == ([id], {id: FORMS[key].description})
    assert FORMS[key].description != CATALOGUE[id].description


def test_negated_step_has_two_explanations_and_fails_every_part():
    report = check_without_wide_probes(create_training_function("-="), features="decay")
    assert report.alternatives == [["uphill", "decay-uphill"]]
    assert not any(report.parts.values())


def test_pytest_failure_message_includes_diagnosis():
    run_case = probe_tests(create_training_function("reshape"))
    run_case("01-smallest")  # one output: a reshape is a transpose
    with pytest.raises(pytest.fail.Exception, match="transposed-backward"):
        run_case("02-square")
