// Each term folded with one operator: a sum, a product, an extreme, or two sums.

struct Partial { $for t in ${terms} { value$t: ${T}, } }

fn empty_partial() -> Partial { return Partial($for t in ${terms} { identity_value(), }); }
fn fields_of(a: Partial) -> Fields { return Fields($for t in ${terms} { a.value$t, }); }

fn merge(a: Partial, b: Partial) -> Partial {
  return Partial($for t in ${terms} { ${operator}(a.value$t, b.value$t), });
}

fn take(a: Partial, batch: Batch) -> Partial {
  var all = Partial($for t in ${terms} { batch.terms[0][$t], });
  $for k in ${batch} {
    if $k > 0 { all = merge(all, Partial($for t in ${terms} { batch.terms[$k][$t], })); }
  }
  return merge(a, all);
}
