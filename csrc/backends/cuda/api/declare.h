#pragma once

// NVIDIA's headers come only inside very large packages, so each header in this folder declares
// what we use, as two lists that tests/cpp/cuda checks against the real ones:
//   constants: X(our name, NVIDIA's name, value)
//   functions: X(our name, symbol, type)

#define NK_DECLARE_CONSTANT(name, original, value) inline constexpr int name = value;
#define NK_DECLARE_FUNCTION(name, symbol, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
// Expects `library`, a SharedLibrary, and `api`, the table to fill.
#define NK_LOAD_FUNCTION(name, symbol, ...) library.load(api.name, #symbol);
