"""Golden vectors as a C header. It omits neuron names, so it contains no user-supplied text."""

import textwrap
from collections.abc import Iterator
from typing import Any

from neurosim.core.neuron import BIAS
from neurosim.oracle.support import PROTOCOL_ACTIVATIONS
from neurosim.oracle.transport.protocol import INTERMEDIATE_KINDS

HEADER_PREAMBLE = """\
/* Golden vectors from neurosim: a correct {precision} program stays within each bound. */
#ifndef NEUROSIM_VECTORS_H
#define NEUROSIM_VECTORS_H

typedef struct {{ const double *values, *bounds; }} neurosim_expected;

{codes}
   Neurons count from 0, layer by layer. Each array is flat, with the rows given beside it. */
typedef struct {{
    const char *name;
    int layers, neurons, weights, updates; /* neurons: without the inputs */
    double rate, momentum, decay;
    const char *optimizer;           /* "sgd", "adam", …; the constants that it lacks are 0 */
    double beta1, beta2, rho, epsilon, initial, increase, decrease, min_step, max_step;
    const int *sizes;                /* [layers] */
    const int *activations;          /* [layers - 1] */
    const double *parameters;        /* [layers - 1]: a of leaky-relu and elu, or 0 */
    const double *betas;             /* [layers - 1] */
    const int *from, *to, *frozen;   /* [weights]; from is -1 for a bias */
    const double *start;             /* [weights] */
    const int *batches;              /* [updates]: the number of samples in each */
    const double *inputs, *targets;  /* [samples][the size of that layer] */
    neurosim_expected net, o, delta; /* [samples][neurons] */
    neurosim_expected w;             /* [updates][weights] */
}} neurosim_vector;
"""


def format_c_header(vectors: dict[str, Any]) -> str:
    codes = ", ".join(f"{code} {name}" for code, name in enumerate(PROTOCOL_ACTIVATIONS))
    codes = textwrap.fill(f"/* Activations: {codes}.", 100, subsequent_indent="   ")
    lines, entries = [HEADER_PREAMBLE.format(precision=vectors["precision"], codes=codes)], []
    for probe_number, probe in enumerate(vectors["probes"], 1):
        fields = {
            "name": f'"{probe["name"]}"',
            **{key: len(probe[key]) for key in ("layers", "neurons", "weights", "updates")},
            **{key: probe[key] for key in ("rate", "momentum", "decay")},
            "optimizer": f'"{probe["optimizer"]["name"]}"',
            **{key: value for key, value in probe["optimizer"].items() if key != "name"},
        }
        for field, c_type, numbers in _generate_arrays(probe):
            fields[field] = name = f"neurosim_{probe_number}_{field.replace('.', '_')}"
            elements = ", ".join(map(str, numbers))
            lines.append(_wrap_code(f"static const {c_type} {name}[] = {{{elements}}};"))
        lines.append("")
        initializers = ", ".join(f".{field} = {value}" for field, value in fields.items())
        entries.append(_wrap_code(f"{{{initializers}}},", 4))
    lines += [f"#define NEUROSIM_VECTORS {len(entries)}"]
    lines += ["static const neurosim_vector neurosim_vectors[] = {", *entries, "};", "", "#endif"]
    return "\n".join(lines) + "\n"


def _generate_arrays(probe: dict[str, Any]) -> Iterator[tuple[str, str, list[Any]]]:
    """Yield the field name, the C type and the values of each array."""
    index_by_name = {u: k for k, u in enumerate(u for layer in probe["layers"] for u in layer)}
    index_by_name[BIAS] = -1
    trainable_slots = {(edge["from"], edge["to"]) for edge in probe["edges"] if not edge["frozen"]}
    updates = probe["updates"]
    samples = [sample for update in updates for sample in update["samples"]]
    yield "sizes", "int", list(map(len, probe["layers"]))
    yield "activations", "int", list(map(PROTOCOL_ACTIVATIONS.index, probe["activations"]))
    yield "parameters", "double", [a or 0.0 for a in probe["activation_parameters"]]
    yield "betas", "double", probe["betas"]
    yield "from", "int", [index_by_name[u] for u, _ in probe["slots"]]
    yield "to", "int", [index_by_name[v] for _, v in probe["slots"]]
    yield "frozen", "int", [int(slot not in trainable_slots) for slot in probe["slots"]]
    yield "start", "double", probe["weights"]
    yield "batches", "int", [len(update["samples"]) for update in updates]
    for key in ("inputs", "targets"):
        yield key, "double", [x for sample in samples for x in sample[key]]
    for key, rows in (*((key, samples) for key in INTERMEDIATE_KINDS), ("W", updates)):
        for part in ("values", "bounds"):
            yield f"{key.lower()}.{part}", "double", [x for row in rows for x in row[key][part]]


def _wrap_code(code: str, indent: int = 0) -> str:
    initial_indent, continuation_indent = " " * indent, " " * (indent + 4)
    return textwrap.TextWrapper(
        100, initial_indent, continuation_indent, break_on_hyphens=False
    ).fill(code)
