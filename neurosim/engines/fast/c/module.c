/* The Python module. _kernels.pyi documents the functions in FUNCTIONS. */
#include "arguments.h"

/* Return the supported kernels at `index`, by ascending vector width; NULL if it is out of range.
 */
static const Kernels *get_supported_kernels(Index index) {
#ifdef __x86_64__
    if (index == 1 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi"))
        return &AVX2_KERNELS;
    if (index == 2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
        return &AVX512_KERNELS;
#endif
    return index ? NULL : &BASELINE_KERNELS;
}

static PyObject *py_get_instruction_set(PyObject *module, PyObject *args) {
    Index index;
    if (!PyArg_ParseTuple(args, "n", &index)) return NULL;
    const Kernels *kernels = get_supported_kernels(index);
    return Py_BuildValue("z", kernels ? kernels->name : NULL);
}

/* The destructor of a capsule. */
static void free_capsule(PyObject *capsule) {
    free_network(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
}

static PyObject *py_create_network(PyObject *module, PyObject *args) {
    BufferViews views = {0};
    Index instruction_set;
    NetworkDescription description = {0};
    if (!acquire_description(&views, args, &instruction_set, &description)) return NULL;
    const Kernels *kernels = get_supported_kernels(instruction_set);
    if (!kernels) set_error(&views, "instruction_set: %zd is not supported", instruction_set);
    const char *error = views.has_error ? NULL : validate_description(&description);
    if (error) set_error(&views, "%s", error);
    Network *network = views.has_error ? NULL : create_network(&description, kernels);
    if (!release_views(&views)) return NULL;
    if (!network) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(network, CAPSULE_NAME, free_capsule);
    if (!capsule) free_network(network);
    return capsule;
}

/* Set `has_negative_zero` and `has_finite_weights`, which decide whether terms may be skipped. */
static void classify_weights(Network *network) {
    network->has_negative_zero = false, network->has_finite_weights = true;
    for (Index slot = 0; slot < network->slot_count; slot++) {
        double weight = network->columns[WEIGHT][slot];
        if (!weight && signbit(weight)) network->has_negative_zero = true;
        if (!isfinite(weight)) network->has_finite_weights = false;
    }
}

static PyObject *py_copy_column(PyObject *module, PyObject *args) {
    PyObject *capsule, *array;
    int column, is_write;
    BufferViews views = {0};
    if (!PyArg_ParseTuple(args, "OiOp", &capsule, &column, &array, &is_write) ||
        !acquire_network(&views, capsule))
        return NULL;
    Network *network = views.network;
    if (column < 0 || column >= COLUMN_COUNT || !network->columns[column])
        set_error(&views, "column: the network has no column %d", column);
    bool is_edge_column = column >= SUM;
    Index count = is_edge_column ? network->parameter_count : network->neuron_count;
    const int32_t *indices = is_edge_column ? network->parameter_slots : network->neuron_offsets;
    Index start =
        is_edge_column || column == O ? 0 : network->layers[0].width; /* inputs have only o */
    double *values = acquire_array(&views, array, "values", "d", count, NO_AXIS, !is_write).data;
    for (Index k = start; !views.has_error && k < count; k++) {
        if (is_write) network->columns[column][indices[k]] = values[k];
        else values[k] = network->columns[column][indices[k]];
    }
    if (is_write && column == WEIGHT) classify_weights(network);
    return release_views(&views) ? Py_NewRef(Py_None) : NULL;
}

/* Run Python's signal handlers under the GIL. Return whether one raised an exception. */
static bool check_signals(void *thread_state) {
    PyEval_RestoreThread(thread_state);
    bool has_raised = PyErr_CheckSignals();
    PyEval_SaveThread();
    return has_raised;
}

/* Train, then commit to the neuron columns and `counters`; roll back if cancelled or not finite. */
static TrainingResult train_atomically(Network *network, const TrainingChunk *chunk,
                                       Counters *counters, SignalPoller *poller) {
    size_t state_bytes = network->state_size * sizeof *network->state;
    memcpy(network->backup, network->state, state_bytes);
    network->counters = *counters;
    TrainingResult result = network->kernels->train_chunk(network, chunk, poller);
    if (poller->is_cancelled || !result.is_finite) {
        memcpy(network->state, network->backup, state_bytes);
    } else {
        copy_row(network, network->columns[O], result.last_row);
        network->counters.update_count =
            counters->update_count + !chunk->is_sum_only * result.update_count;
        *counters = network->counters;
    }
    if (network->has_negative_zero) classify_weights(network);
    return result;
}

static PyObject *py_train_chunk(PyObject *module, PyObject *args) {
    BufferViews views = {0};
    TrainingChunk chunk = {0};
    TrainingResult result = {0};
    Counters *counters = acquire_chunk(&views, args, &chunk);
    if (counters) {
        SignalPoller poller = {check_signals, PyEval_SaveThread()};
        result = train_atomically(views.network, &chunk, counters, &poller);
        PyEval_RestoreThread(poller.argument);
        views.has_error = poller.is_cancelled;
    }
    if (!release_views(&views) || !counters) return NULL;
    return Py_BuildValue("nN", result.update_count, PyBool_FromLong(result.is_finite));
}

static PyObject *py_evaluate_samples(PyObject *module, PyObject *args) {
    PyObject *capsule, *arrays, *values;
    BufferViews views = {0};
    Evaluation result = {0};
    if (!PyArg_ParseTuple(args, "OO!(nn)(dd)niO", &capsule, &PyTuple_Type, &arrays, &result.start,
                          &result.end, &result.error, &result.max_deviation, &result.layer,
                          &result.column, &values) ||
        !acquire_network(&views, capsule))
        return NULL;
    Network *network = views.network;
    bool has_column = result.column == O || (result.column == NET && result.layer);
    if (result.layer < 0 || result.layer >= network->layer_count || !has_column)
        set_error(&views, "layer %zd has no output column %d", result.layer, result.column);
    Samples samples = acquire_samples(&views, arrays);
    if (result.start < 0 || result.end < result.start || result.end > samples.count)
        set_error(&views, "rows: (%zd, %zd) is out of range", result.start, result.end);
    if (!views.has_error && values != Py_None)
        result.values = acquire_array(&views, values, "values", "d", result.end - result.start,
                                      network->layers[result.layer].width, true)
                            .data;
    if (!views.has_error) {
        SignalPoller poller = {check_signals, PyEval_SaveThread()};
        network->kernels->evaluate_samples(network, &samples, &result, &poller);
        PyEval_RestoreThread(poller.argument);
        views.has_error = poller.is_cancelled;
    }
    return release_views(&views) ? Py_BuildValue("dd", result.error, result.max_deviation) : NULL;
}

static PyMethodDef FUNCTIONS[] = {
    {"get_instruction_set", py_get_instruction_set, METH_VARARGS},
    {"create_network", py_create_network, METH_VARARGS},
    {"copy_column", py_copy_column, METH_VARARGS},
    {"train_chunk", py_train_chunk, METH_VARARGS},
    {"evaluate_samples", py_evaluate_samples, METH_VARARGS},
    {NULL},
};

/* Unlike PyInit__kernels, this hook also exists in the stable ABI of free-threaded Python. */
PyMODEXPORT_FUNC PyModExport__kernels(void) {
    PyABIInfo_VAR(abi_info);
    static PySlot slots[] = {PySlot_STATIC_DATA(Py_mod_abi, &abi_info),
                             PySlot_STATIC_DATA(Py_mod_methods, FUNCTIONS),
                             PySlot_DATA(Py_mod_gil, Py_MOD_GIL_NOT_USED), PySlot_END};
    return slots;
}
