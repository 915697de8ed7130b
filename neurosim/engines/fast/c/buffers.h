/* Views of Python buffers for the duration of one call, checked for type and shape. */
#pragma once

#define Py_LIMITED_API 0x030f0000
#include <Python.h>

#include "layout.h"

static const char CAPSULE_NAME[] = "neurosim.engines.fast._kernels.Handle";

enum { ANY_LENGTH = -1, NO_AXIS = -2 }; /* special values of an expected length */

/* The views of one call. After an error none is acquired, so a caller checks only once. */
typedef struct {
    Py_buffer views[16]; /* the first `count` are acquired */
    int count;           /* the number of views to release */
    Network *network;    /* the network that the call has locked, or NULL */
    bool has_error;      /* whether a Python exception is set */
} BufferViews;

/* A C-contiguous array of one or two dimensions. All fields are 0 after an error. */
typedef struct {
    void *data;                    /* [row_count][column_count] */
    Index row_count, column_count; /* `column_count` is 1 for one dimension */
    char type_code;                /* the result of `get_type_code` */
} Array;

/* Raise a ValueError with a PyErr_Format message, unless an exception is already set. */
static void set_error(BufferViews *views, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!views->has_error) PyErr_FormatV(PyExc_ValueError, format, arguments);
    va_end(arguments);
    views->has_error = true;
}

/* Return the struct module's code for the items: `q` for any int64, and `!` for a compound format.
 */
static char get_type_code(const Py_buffer *view) {
    const char *format = view->format ? view->format : "B";
    if (strlen(format) != 1) return '!';
    return *format == 'l' ? (view->itemsize == 8 ? 'q' : 'i') : *format;
}

/* Return a view of `object`, whose type code must be in `type_codes` and whose shape must match. */
static Array acquire_array(BufferViews *views, PyObject *object, const char *name,
                           const char *type_codes, Index row_count, Index column_count,
                           bool is_writable) {
    Py_buffer *view = &views->views[views->count];
    if (views->has_error ||
        PyObject_GetBuffer(
            object, view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | (is_writable ? PyBUF_WRITABLE : 0))) {
        views->has_error = true;
        return (Array){0};
    }
    views->count++;
    char type_code = get_type_code(view);
    int ndim = column_count == NO_AXIS ? 1 : 2;
    if (!strchr(type_codes, type_code) || (uintptr_t)view->buf % view->itemsize)
        set_error(views, "%s: expected aligned items with a type code in '%s', got '%c'", name,
                  type_codes, type_code);
    if (view->ndim != ndim)
        set_error(views, "%s: expected ndim %d, got %d", name, ndim, view->ndim);
    for (int axis = 0; !views->has_error && axis < ndim; axis++) {
        Index expected = axis ? column_count : row_count, actual = view->shape[axis];
        if (expected != ANY_LENGTH && actual != expected)
            set_error(views, "%s: expected shape[%d] = %zd, got %zd", name, axis, expected, actual);
    }
    if (views->has_error) return (Array){0};
    return (Array){view->buf, view->shape[0], ndim == 1 ? 1 : view->shape[1], type_code};
}

/* Return the data of a read-only 1-D array. If `*length` is ANY_LENGTH, assign `*length`. */
static const void *acquire_vector(BufferViews *views, PyObject *object, const char *name,
                                  const char *type_codes, Index *length) {
    Array array = acquire_array(views, object, name, type_codes, *length, NO_AXIS, false);
    *length = array.row_count;
    return array.data;
}

/* Lock the network in `capsule` until `release_views`. Return false if an exception is set. */
static bool acquire_network(BufferViews *views, PyObject *capsule) {
    Network *network = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    if (network && atomic_exchange(&network->is_busy, true))
        PyErr_SetString(PyExc_RuntimeError, "the engine is in use by another call");
    else views->network = network;
    return views->network;
}

/* Release all views and the network. Return false if an exception is set. */
static bool release_views(BufferViews *views) {
    while (views->count) PyBuffer_Release(&views->views[--views->count]);
    if (views->network) views->network->is_busy = false;
    return !views->has_error;
}
