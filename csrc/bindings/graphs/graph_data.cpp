#include "bindings/graphs/graph_data.h"

#include <algorithm>
#include <span>
#include <utility>

#include "core/support/error.h"
#include "graph/format/names.h"

namespace nk::python {
namespace {

using Names = std::span<const std::string_view>;

template <class T>
concept Record = requires(const T& value) { value.fields(); };

template <class T>
concept Variant = requires { std::variant_size<T>::value; };

// Calls `visit(name, field)` for each field.
template <Record T, class Visit>
void for_each_field(const T& value, Visit visit) {
  static_assert(std::tuple_size_v<decltype(value.fields())> == kSavedNames<T>.size());
  [[maybe_unused]] std::size_t i = 0;
  std::apply([&](const auto&... field) { (visit(kSavedNames<T>[i++], field), ...); },
             value.fields());
}

template <class T>
py::object write(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return py::str(kSavedNames<T>[static_cast<std::size_t>(value)]);
  } else if constexpr (std::is_integral_v<T> || std::is_same_v<T, std::string>) {
    return py::cast(value);
  } else if constexpr (Record<T>) {
    py::dict fields;
    for_each_field(value, [&](std::string_view name, const auto& field) {
      fields[py::str(name)] = write(field);
    });
    return fields;
  } else if constexpr (Variant<T>) {
    py::dict tagged;
    tagged[py::str(kSavedNames<T>[value.index()])] =
        std::visit([](const auto& held) { return write(held); }, value);
    return tagged;
  } else {
    py::list items;
    for (const auto& item : value) items.append(write(item));
    return items;
  }
}

// Where in the data a value stands.
struct Path {
  const Path* parent = nullptr;
  std::string_view field;
  std::size_t index = 0;

  std::string spelling() const {
    if (parent == nullptr) return "graph";
    return field.empty() ? text(parent->spelling(), "[", index, "]")
                         : text(parent->spelling(), ".", field);
  }
  void require(bool holds, std::string_view expected) const {
    if (!holds) fail<ValueError>(spelling(), " must be ", expected);
  }
};

std::string excerpt(py::handle data) { return py::str(py::repr(data)[py::slice(0, 60, 1)]); }

std::size_t read_name(py::handle data, const Path& path, Names names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (PyUnicode_Check(data.ptr()) && data.equal(py::str(names[i]))) return i;
  }
  fail<ValueError>(path.spelling(), " is ", excerpt(data), ", which this release does not know");
}

// An older file's migrations have already given it the fields that were added since.
void require_fields(py::handle data, const Path& path, Names names) {
  path.require(PyDict_Check(data.ptr()), "an object");
  for (const std::string_view name : names) {
    if (!data.contains(name)) fail<ValueError>(path.spelling(), " lacks the field '", name, "'");
  }
  if (py::len(data) == names.size()) return;
  for (const py::handle key : data) {
    const auto is_key = [&](std::string_view name) { return key.equal(py::str(name)); };
    if (std::ranges::none_of(names, is_key))
      fail<ValueError>(path.spelling(), " has the unknown field ", excerpt(key));
  }
}

template <class T>
void read(py::handle data, const Path& path, T& value);

template <class T, std::size_t... Index>
void read_alternative(py::handle data, const Path& path, std::size_t index, T& value,
                      std::index_sequence<Index...>) {
  ((index == Index ? read(data, path, value.template emplace<Index>()) : void()), ...);
}

template <class T>
void read(py::handle data, const Path& path, T& value) {
  PyObject* raw = data.ptr();
  if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(read_name(data, path, kSavedNames<T>));
  } else if constexpr (std::is_same_v<T, bool>) {
    path.require(PyBool_Check(raw), "true or false");
    value = raw == Py_True;
  } else if constexpr (std::is_integral_v<T>) {
    path.require(PyLong_CheckExact(raw) && data >= py::int_(std::numeric_limits<T>::min()) &&
                     data <= py::int_(std::numeric_limits<T>::max()),
                 "an integer in range");
    value = data.cast<T>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    path.require(PyUnicode_Check(raw), "a string");
    value = py::str(data);
  } else if constexpr (Record<T>) {
    require_fields(data, path, kSavedNames<T>);
    for_each_field(value, [&]<class Field>(std::string_view name, const Field& field) {
      // `fields()` is const for the sake of hashing; the value itself is not.
      read(py::object(data[py::str(name)]), {&path, name}, const_cast<Field&>(field));
    });
  } else if constexpr (Variant<T>) {
    path.require(PyDict_Check(raw) && py::len(data) == 1, "an object of one field");
    const auto [tag, held] = *py::reinterpret_borrow<py::dict>(data).begin();
    const std::size_t index = read_name(tag, path, kSavedNames<T>);
    read_alternative(held, {&path, kSavedNames<T>[index]}, index, value,
                     std::make_index_sequence<std::variant_size_v<T>>());
  } else {
    path.require(PyList_Check(raw), "a list");
    if constexpr (requires { value.resize(0); }) value.resize(py::len(data));
    path.require(py::len(data) == value.size(), text("a list of ", value.size()));
    for (std::size_t i = 0; i < value.size(); ++i)
      read(py::handle(PyList_GET_ITEM(raw, i)), {&path, "", i}, value[i]);
  }
}

}  // namespace

py::object graph_to_data(const graph::Graph& graph) { return write(graph); }

graph::Graph graph_from_data(py::handle data) {
  graph::Graph graph;
  read(data, {}, graph);
  return graph;
}

}  // namespace nk::python
