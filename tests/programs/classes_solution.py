"""A correct submission for the bundled assignment `classes`."""

import numpy as np


class Linear:
    def __init__(self, in_features, out_features):
        self.W, self.b = np.zeros((out_features, in_features)), np.zeros(out_features)

    def forward(self, x):
        self.x = x
        return x.dot(self.W.T) + self.b

    def backward(self, dout):
        self.dW, self.db = dout.T.dot(self.x), np.ones(len(dout)).dot(dout)
        return dout.dot(self.W)


class ElementwiseLayer:
    def forward(self, x):
        out, self.derivative = self.compute_output_and_derivative(x)
        return out

    def backward(self, dout):
        return dout * self.derivative


class ReLU(ElementwiseLayer):
    def compute_output_and_derivative(self, x):
        return x.clip(0), x >= 0


class Sigmoid(ElementwiseLayer):
    def compute_output_and_derivative(self, x):
        return 1 / (1 + np.exp(-x)), 1 / (2 + 2 * np.cosh(x))


class Tanh(ElementwiseLayer):
    def compute_output_and_derivative(self, x):
        return np.sinh(x) / np.cosh(x), np.cosh(x) ** -2


class Dropout(ElementwiseLayer):
    def __init__(self, p):
        self.keep_probability = 1 - p

    def compute_output_and_derivative(self, x):
        mask = np.random.binomial(1, self.keep_probability, x.shape)
        return x * mask / self.keep_probability, mask / self.keep_probability


class Softmax:
    def forward(self, x):
        self.out = np.array([np.exp(row) / np.exp(row).sum() for row in x])
        return self.out

    def backward(self, dout):
        return [(np.diag(p) - np.outer(p, p)) @ d for p, d in zip(self.out, dout, strict=True)]


class BatchNorm:
    def __init__(self, num_features, eps):
        self.gamma, self.beta, self.eps = np.ones(num_features), np.zeros(num_features), eps

    def forward(self, x):
        self.scale = (x.var(0) + self.eps) ** -0.5
        self.z = (x - x.mean(0)) * self.scale
        return self.z * self.gamma + self.beta

    def backward(self, dout):
        self.dgamma, self.dbeta, dz = (dout * self.z).sum(0), dout.sum(0), dout * self.gamma
        return self.scale * (dz - dz.mean(0) - self.z * (dz * self.z).mean(0))


class MSELoss:
    def forward(self, x, y):
        self.difference = x - y
        return np.mean(self.difference**2)

    def backward(self):
        return 2 * self.difference / self.difference.size


class CrossEntropyLoss:
    def forward(self, x, y):
        self.p, self.y = Softmax().forward(x), y
        return -np.sum(y * np.log(self.p)) / len(y)

    def backward(self):
        return (self.p - self.y) / len(self.y)


class Adam:
    def __init__(self, lr, beta1, beta2, eps):
        self.lr, self.beta1, self.beta2, self.eps = lr, beta1, beta2, eps
        self.m = self.v = self.t = 0

    def step(self, w, dw):
        self.t += 1
        self.m += (1 - self.beta1) * (dw - self.m)
        self.v += (1 - self.beta2) * (dw * dw - self.v)
        rate = self.lr * (1 - self.beta2**self.t) ** 0.5 / (1 - self.beta1**self.t)
        return w - rate * self.m / (self.v**0.5 + self.eps)
