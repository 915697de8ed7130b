// Implements neurosim's protocol. Fill in `train`, then run: neurosim check -- node THIS_FILE
// It needs Node.js 26, and runs both as an ES module and as CommonJS.

const { createInterface } = process.getBuiltinModule("node:readline");

const ACTIVATIONS = [
  "logistic", "tanh", "linear", "relu", "softmax", "sign", "step",
  "leaky-relu", "elu", "gelu", "gelu-tanh", "silu", "softplus",
];

// Make one update from the samples in `batch`, and return the new weights.
//
// weights[k][j] is neuron j of the k-th layer after the inputs: its incoming weights, then its
// bias. `batch` is a list of {inputs, targets}. Until you add flags to the check, there is one
// hidden layer and one sample, every neuron is logistic, and momentum and decay are 0.
// `state` is an object that starts empty in each probe: keep momentum or Adam's moments in it.
function train(weights, batch, { activations, betas, rate, momentum, decay, state }) {
  // ==== YOUR CODE HERE ====
  throw new Error("train() is not written yet: complete the section marked YOUR CODE HERE");
  // ==== END OF YOUR CODE ====
  return weights;
}

async function* readNumbers() {
  for await (const line of createInterface({ input: process.stdin })) {
    yield* line.split(/\s+/).filter(Boolean).map(Number);
  }
}

async function answerProbe(layerCount, numbers) {
  const readNumber = async () => (await numbers.next()).value;
  const readArray = (n, read = readNumber) => Array.fromAsync({ length: n }, read);

  const sizes = await readArray(layerCount);
  const layers = await readArray(layerCount - 1, () => readArray(2));
  const [rate, momentum, decay] = await readArray(3);
  const activations = layers.map(([code]) => ACTIVATIONS[code]);
  const betas = layers.map(([, beta]) => beta);
  const settings = { activations, betas, rate, momentum, decay, state: {} };
  let weights = await readArray(layerCount - 1, (_, k) =>
    readArray(sizes[k + 1], () => readArray(sizes[k] + 1)),
  );
  for (let updates = await readNumber(); updates > 0; updates--) {
    const batch = await readArray(await readNumber(), async () => ({
      inputs: await readArray(sizes[0]),
      targets: await readArray(sizes.at(-1)),
    }));
    weights = train(weights, batch, settings);
    const rows = weights.flat().map((row) => row.join(" ")); // a row may be a typed array
    console.log(`W ${rows.join(" ")}`);
  }
}

async function main() {
  const numbers = readNumbers();
  // With --persistent, one probe follows another.
  for await (const layerCount of numbers) {
    await answerProbe(layerCount, numbers);
    console.log("end");
  }
}

main();
