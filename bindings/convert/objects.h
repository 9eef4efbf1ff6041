// Converts between Python's nested values and encoded objects. Everything here needs the GIL, and
// may throw.
#pragma once

#include "bindings/runtime/interpreter.h"
#include "rowtree/data/object.h"

namespace rowtree::python {

// A tuple becomes a list, and any mapping a dict. Arrays of numbers keep their dtype and shape.
Status EncodeObject(const py::handle& value, object::Writer* writer);

// If `value` lies in `memory`, the values of a ragged batch may be a view of that memory.
py::object DecodeObject(object::View value, const Array<char>& memory = {});

// Returns a rowtree.Ragged.
py::object MakeRagged(py::object values, py::object offsets);
bool IsRagged(const py::handle& object);

// Describes an object for a message: "None", or "an object of type 'list'".
std::string KindOf(const py::handle& object);

// Returns the error for something that no column can hold.
Status Unusable(std::string_view what);

bool IsMapping(const py::handle& object);
bool IsMaskedArray(const py::handle& object);

// Returns the bytes of a str or a bytes object, which are valid while it lives.
std::string_view TextOf(const py::handle& text);

// Returns an aligned array in C order and native byte order. It copies only if it must.
py::object MakeArray(const py::handle& object);

}  // namespace rowtree::python
