// A Program as a function of one lane. Members x0, x1, ... of `in` and `out` are packs.
template <class In, class Out>
__forceinline__ void ${name}(const In& in, Out& out, int lane, Index index, const Arguments& arguments) {
  const ScalarOps op{arguments.state};
  ${statements}
}
