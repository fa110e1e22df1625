#pragma once

#include "bindings/calls/python.h"
#include "graph/graph.h"

namespace nk::python {

// A graph's plain data as the dicts, lists, strings and numbers of JSON, and back. Reading checks
// only the form, and throws a ValueError that says where it is wrong.
py::object graph_to_data(const graph::Graph& graph);
graph::Graph graph_from_data(py::handle data);

}  // namespace nk::python
